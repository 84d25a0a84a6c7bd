//! A link to a distant server: a relay on loopback that holds every byte back.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Returns the relay's address. It lasts as long as the program.
pub fn start(target: &str, round_trip: Duration) -> io::Result<SocketAddr> {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0")?, target.to_owned());
    let address = listener.local_addr()?;
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let target = target.clone();
            std::thread::spawn(move || serve(&client, &target, round_trip));
        }
    });
    Ok(address)
}

fn serve(client: &TcpStream, target: &str, round_trip: Duration) -> io::Result<()> {
    // TCP's own handshake.
    std::thread::sleep(round_trip);
    let server = TcpStream::connect(target)?;
    std::thread::scope(|scope| {
        scope.spawn(|| carry(client, &server, round_trip / 2));
        carry(&server, client, round_trip / 2)
    })
}

/// Reads on while it waits, so that the delay does not limit the rate.
fn carry(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) -> io::Result<()> {
    let (sender, under_way) = mpsc::channel();
    to.set_nodelay(true)?;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = from.read(&mut buffer)
                && sender.send((Instant::now() + delay, buffer[..count].to_vec())).is_ok()
            {}
        });
        let written = under_way.into_iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        written.and(to.shutdown(Shutdown::Both))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_arrive_whole_and_in_order_and_no_sooner_than_the_link_allows() {
        let (listener, round_trip) = (TcpListener::bind("127.0.0.1:0").unwrap(), Duration::from_millis(20));
        let (sent, began) = (Vec::from_iter((0..300_000).map(|number| number as u8)), Instant::now());
        let relay = start(&listener.local_addr().unwrap().to_string(), round_trip).unwrap();
        let (mut client, mut received) = (TcpStream::connect(relay).unwrap(), Vec::new());
        listener.accept().unwrap().0.write_all(&sent).unwrap();
        client.read_to_end(&mut received).unwrap();
        assert_eq!(received, sent);
        assert!(began.elapsed() >= round_trip * 3 / 2);
    }
}
