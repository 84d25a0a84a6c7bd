//! Serves a directory's files on loopback, to programs that only take a URL.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};

/// Returns the directory's URL. It is served for as long as this process runs.
pub fn serve(directory: PathBuf) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    // A failure closes the connection, which the client reports.
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(answer(&stream, &directory))));
    Ok(url)
}

fn answer(mut stream: &TcpStream, directory: &Path) -> io::Result<u64> {
    let head: Vec<_> =
        BufReader::new(stream).lines().map_while(|line| line.ok().filter(|line| !line.is_empty())).collect();
    let name = head.first().and_then(|line| Path::new(line.split(' ').nth(1)?).file_name());
    let mut file = File::open(directory.join(name.ok_or(io::ErrorKind::NotFound)?))?;
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", file.metadata()?.len())?;
    io::copy(&mut file, &mut stream)
}
