//! Finding the daemon on this machine.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::path::Path;

use super::ClientError;
use crate::daemon::protocol;

/// With no socket named: the user's own daemon, then the system's.
pub fn connect(socket: Option<&Path>) -> Result<UnixStream, ClientError> {
    let (places, connected) = match socket {
        Some(socket) => (socket.display().to_string(), UnixStream::connect(socket)),
        None => {
            let (user, system) = (protocol::user_socket(), protocol::system_socket());
            let connected = UnixStream::connect(&user).or_else(|_| UnixStream::connect(&system));
            (format!("{} or {}", user.display(), system.display()), connected)
        }
    };
    connected.map_err(|cause| {
        let fix = match cause.kind() {
            ErrorKind::PermissionDenied => {
                "join the socket's group (usually socmem), and log in again"
            }
            _ => "start it with `socmem serve`, or measure without it: `socmem bench`",
        };
        ClientError::Unreachable { places, cause, fix }
    })
}
