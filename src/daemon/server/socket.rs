//! The listening socket: systemd's or our own, never one that another daemon serves.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Group, geteuid};

/// Admitted to root's socket if it exists, and the configuration names no other.
const USUAL_GROUP: &str = "socmem";

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("another daemon serves {}; stop it, or give another --socket", .0.display())]
    InUse(PathBuf),
    #[error("{} exists and is not a socket; give another --socket", .0.display())]
    NotASocket(PathBuf),
    #[error("cannot listen on {}: {cause}; give another --socket", path.display())]
    Listen { path: PathBuf, cause: io::Error },
    #[error("cannot use the socket from systemd: {0}; its unit needs one ListenStream= path")]
    Activation(io::Error),
    #[error("there is no group {0:?}; create it, or change `group` under [daemon]")]
    NoSuchGroup(String),
    #[error("cannot give the socket to its group: {0}; only root and its members can")]
    Admit(io::Error),
}

pub struct Socket {
    pub listener: UnixListener,
    /// `None` for systemd's socket, whose file and access are its unit's business.
    own: Option<(PathBuf, Flock<File>)>,
}

impl Socket {
    /// Call it before any thread starts: it changes the environment and the umask.
    pub fn open(path: &Path, group: Option<&str>) -> Result<Self, SocketError> {
        let passed = listenfd::ListenFd::from_env().take_unix_listener(0);
        if let Some(listener) = passed.map_err(SocketError::Activation)? {
            return Ok(Self { listener, own: None });
        }
        let socket = bind(path)?;
        socket.admit(group).inspect_err(|_| socket.remove())?;
        Ok(socket)
    }

    /// Lets the socket's owner and one group connect.
    pub fn admit(&self, group: Option<&str>) -> Result<(), SocketError> {
        let Some((path, _)) = &self.own else { return Ok(()) };
        let id = |name| Some(Group::from_name(name).ok()??.gid.as_raw());
        let group = match group {
            Some(name) => Some(id(name).ok_or_else(|| SocketError::NoSuchGroup(name.to_owned()))?),
            None => geteuid().is_root().then(|| id(USUAL_GROUP)).flatten(),
        };
        let mode = Permissions::from_mode(if group.is_some() { 0o660 } else { 0o600 });
        std::os::unix::fs::lchown(path, None, group)
            .and_then(|()| fs::set_permissions(path, mode))
            .map_err(SocketError::Admit)
    }

    pub fn remove(&self) {
        if let Some((path, _)) = &self.own {
            let _ = fs::remove_file(path);
        }
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.own {
            Some((path, _)) => path.display().fmt(out),
            None => out.write_str("systemd's socket"),
        }
    }
}

fn bind(path: &Path) -> Result<Socket, SocketError> {
    let failed = |cause| SocketError::Listen { path: path.to_owned(), cause };
    if fs::symlink_metadata(path).is_ok_and(|found| !found.file_type().is_socket()) {
        return Err(SocketError::NotASocket(path.to_owned()));
    }
    // The group must get through the folder, whatever umask the init script has.
    with_umask(0o022, || path.parent().map_or(Ok(()), fs::create_dir_all)).map_err(failed)?;
    // Two daemons that start together could otherwise each take the other's socket for stale.
    let lock = match Flock::lock(lock_file(path).map_err(failed)?, FlockArg::LockExclusiveNonblock)
    {
        Ok(lock) => lock,
        Err((_, Errno::EWOULDBLOCK)) => return Err(SocketError::InUse(path.to_owned())),
        Err((_, errno)) => return Err(failed(errno.into())),
    };
    // systemd listens without that lock.
    match UnixStream::connect(path).map_err(|error| error.kind()) {
        Ok(_) => return Err(SocketError::InUse(path.to_owned())),
        Err(ErrorKind::ConnectionRefused) => fs::remove_file(path).map_err(failed)?,
        Err(_) => {}
    }
    let listener = with_umask(0o177, || UnixListener::bind(path)).map_err(failed)?;
    Ok(Socket { listener, own: Some((path.to_owned(), lock)) })
}

fn lock_file(socket: &Path) -> io::Result<File> {
    let mut path = socket.as_os_str().to_owned();
    path.push(".lock");
    File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(nix::libc::O_NOFOLLOW)
        .open(path)
}

fn with_umask<T>(mask: u32, create: impl FnOnce() -> T) -> T {
    let old = umask(Mode::from_bits_truncate(mask));
    let created = create();
    umask(old);
    created
}
