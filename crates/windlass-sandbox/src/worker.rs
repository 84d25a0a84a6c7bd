//! The child's side: gives up what it can, then runs one job after another.

mod confine;
mod jq;
mod jsonnet;
mod jsonnet_errors;
mod lua;
mod lua_source;

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{self, Receiver};
use std::{panic, process, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::protocol::{Failure, FileAnswer, Reply, Request};
pub(crate) use lua::LUA_MEMORY;

/// The parsers of jq and Jsonnet recurse.
const STACK_BYTES: usize = 64 << 20;

/// Serves the pool on standard input and output. The caller must end the process when this returns.
pub fn serve_worker() -> io::Result<()> {
    let (sender, lines) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let served = panic::catch_unwind(panic::AssertUnwindSafe(|| serve(&lines)));
        process::exit(i32::from(!matches!(served, Ok(Ok(())))));
    })?;
    // Jobs have their own thread, so that a worker caught in a loop still notices that its parent has gone.
    for line in io::stdin().lock().lines() {
        if sender.send(line?).is_err() {
            break;
        }
    }
    Ok(())
}

fn serve(lines: &Receiver<String>) -> io::Result<()> {
    confine::this_process()?;
    send(&Reply::Done(Value::Null))?;
    let mut filters = jq::Filters::default();
    for line in lines {
        let result = match serde_json::from_str(&line) {
            Ok(Request::Lua(job)) => lua::run(&job),
            Ok(Request::Jq { expressions, documents }) => filters.paths(&expressions, &documents),
            Ok(Request::Jsonnet(program)) => jsonnet::evaluate(&program, &mut |path| ask_for_file(path, lines)),
            Err(_) => Err(Failure::Script("the object is nested too deeply for a script".into())),
        };
        send(&result.map_or_else(Reply::Failed, Reply::Done))?;
    }
    Ok(())
}

fn send(reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// The pipe fails only when the parent has gone, and then nobody reads the result.
fn ask_for_file(path: &str, lines: &Receiver<String>) -> Option<Vec<u8>> {
    send(&Reply::Read(path.to_owned())).ok()?;
    let answer: FileAnswer = serde_json::from_str(&lines.recv().ok()?).ok()?;
    STANDARD.decode(answer?).ok()
}
