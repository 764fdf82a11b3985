//! One client's connection: its messages, and the limits on their size and pace.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::{Daemon, methods};
use crate::daemon::protocol::{self, LARGEST_CALL, Refusal};

/// From a message's first byte to its last.
const LONGEST_CALL: Duration = Duration::from_secs(5);
/// For a refused client to finish sending.
const LINGER: Duration = Duration::from_secs(1);

/// A stream whose reads share one deadline, which a byte a second does not put off.
struct Timed<'a> {
    stream: &'a UnixStream,
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.stream.set_read_timeout(Some(left))?;
            match self.stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read,
            }
        }
    }
}

pub fn serve(daemon: &Daemon, mut stream: &UnixStream) {
    let mut input = BufReader::with_capacity(1024, Timed { stream, deadline: Instant::now() });
    let mut open = stream.set_write_timeout(Some(daemon.patience));
    while open.is_ok() {
        let call = match next_message(&mut input, daemon.patience) {
            Ok(Some(message)) => protocol::parse_call(&message),
            Ok(None) => return,
            Err(refusal) => return hang_up(stream, &refusal),
        };
        let out: &mut dyn Write = if call.oneway { &mut io::sink() } else { &mut stream };
        open = daemon.clients.answering(|| methods::answer(daemon, call, out));
    }
}

/// `None` once the client has left, or has been idle too long. After a refusal, the start of the
/// next message cannot be known.
fn next_message(
    input: &mut BufReader<Timed<'_>>,
    patience: Duration,
) -> Result<Option<Vec<u8>>, Refusal> {
    input.get_mut().deadline = Instant::now() + patience;
    if !input.fill_buf().is_ok_and(|first| !first.is_empty()) {
        return Ok(None);
    }
    input.get_mut().deadline = Instant::now() + LONGEST_CALL;
    let mut message = Vec::new();
    let read = input.take(LARGEST_CALL as u64 + 1).read_until(0, &mut message);
    if let Some(whole) = message.strip_suffix(&[0]) {
        return Ok(Some(whole.to_vec()));
    }
    if message.len() > LARGEST_CALL {
        return Err(Refusal::too_large());
    }
    // The line end that `echo` adds after a message.
    if message.trim_ascii().is_empty() {
        return Ok(None);
    }
    Err(Refusal::bad_request(match read {
        Ok(_) => "a message must end with a NUL byte".to_owned(),
        Err(_) => format!("a message must end with a NUL byte within {} s", LONGEST_CALL.as_secs()),
    }))
}

/// Closing at once would fail the client's write, and most clients would then not read why.
pub fn hang_up(stream: &UnixStream, refusal: &Refusal) {
    let _ = protocol::send(stream, refusal)
        .and_then(|()| stream.shutdown(Shutdown::Write))
        .and_then(|()| {
            io::copy(&mut Timed { stream, deadline: Instant::now() + LINGER }, &mut io::sink())
        });
}
