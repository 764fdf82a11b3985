//! Both ends of `--host`: the user's ssh here, and `socmem relay` on the board.
//!
//! Old boards have no socat, and Dropbear forwards no Unix sockets, so socmem is its own relay.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};

use super::{ClientError, local};

/// The login shell may be any shell, and its PATH for commands is often short.
const RELAY: &str =
    r#"sh -c 'PATH=$PATH:/usr/local/bin:/usr/bin:/opt/socmem/bin; exec socmem relay "$@"' sh"#;
/// A board whose power is pulled closes no connection.
const OPTIONS: [&str; 3] = ["-T", "-oConnectTimeout=20", "-oServerAliveInterval=15"];
/// The relay's first byte. What comes before it is from the login scripts.
const READY: u8 = 0;

/// The ssh process, which ends with the client.
pub struct Tunnel(Child);

impl Drop for Tunnel {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// ssh keeps the terminal and stderr, for its prompts and its own account of a failure.
pub fn connect(
    host: &str,
    socket: Option<&Path>,
) -> Result<(BufReader<UnixStream>, Tunnel), String> {
    let (stream, mut tunnel) = spawn(host, socket)
        .map_err(|error| format!("ssh does not start: {error}; install OpenSSH's client"))?;
    let mut stream = BufReader::new(stream);
    let mut greeting = Vec::new();
    if stream.read_until(READY, &mut greeting).is_ok() && greeting.last() == Some(&READY) {
        return Ok((stream, tunnel));
    }
    Err(match tunnel.0.wait().ok().and_then(|status| status.code()) {
        Some(255) => format!("ssh failed; check that `ssh {host}` logs in"),
        Some(127) => format!(
            "socmem is not installed there; install its package or, from a checkout of its \
             source, run `board/deploy {host}`"
        ),
        _ => "`socmem relay` failed there; log in and try `socmem status`".to_owned(),
    })
}

fn spawn(host: &str, socket: Option<&Path>) -> io::Result<(UnixStream, Tunnel)> {
    let mut remote = RELAY.to_owned();
    if let Some(socket) = socket {
        remote += &format!(" '--socket={}'", socket.to_string_lossy().replace('\'', r"'\''"));
    }
    let (ours, theirs) = UnixStream::pair()?;
    let child = Command::new("ssh")
        .args(OPTIONS)
        .args(["--", host, &remote])
        .stdin(OwnedFd::from(theirs.try_clone()?))
        .stdout(OwnedFd::from(theirs))
        .spawn()?;
    Ok((ours, Tunnel(child)))
}

/// Joins stdin and stdout to the daemon, until it or the client hangs up.
pub fn relay(socket: Option<&Path>) -> Result<(), ClientError> {
    let daemon = local::connect(socket)?;
    let calls = daemon.try_clone().map_err(|_| ClientError::Broken)?;
    std::thread::spawn(move || {
        let _ = pass_on(io::stdin().lock(), &calls);
        calls.shutdown(Shutdown::Write)
    });
    let replies = BufReader::new(io::Read::chain(&[READY][..], daemon));
    pass_on(replies, io::stdout().lock()).map_err(|_| ClientError::Broken)
}

/// Unlike `io::copy`, it flushes each piece: the other side waits for it.
fn pass_on(mut from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    loop {
        let piece = from.fill_buf()?;
        if piece.is_empty() {
            return Ok(());
        }
        to.write_all(piece)?;
        to.flush()?;
        let length = piece.len();
        from.consume(length);
    }
}
