//! The daemon: a socket, a queue, and one run at a time.
//!
//! The main thread runs the submissions, and alone writes them to the disk. One thread accepts
//! clients and feeds the watchdog, one takes signals, and each client has one. All sleep until
//! there is work.

mod clients;
mod connection;
mod executor;
mod history;
mod kept_run;
mod methods;
mod queue;
mod socket;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use clients::Clients;
use executor::Executor;
use queue::Queue;
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use socket::{Socket, SocketError};

use crate::config::{Config, ConfigError};
use crate::daemon::store::{Store, StoreError};
use crate::memory;

pub struct Options {
    pub config: Option<PathBuf>,
    pub socket: PathBuf,
    pub state_dir: PathBuf,
    /// How long a client may be idle, or leave a reply unread.
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    #[error("{0}")]
    Config(#[from] ConfigError),
    #[error("{0}")]
    Socket(#[from] SocketError),
    #[error("{0}")]
    Store(#[from] StoreError),
    #[error("cannot start the daemon: {0}")]
    Start(#[from] io::Error),
}

impl DaemonError {
    pub fn is_bad_config(&self) -> bool {
        matches!(self, Self::Config(_) | Self::Socket(SocketError::NoSuchGroup(_)))
    }
}

struct Daemon {
    config_file: Option<PathBuf>,
    config: Mutex<Arc<Config>>,
    socket: Socket,
    store: Store,
    queue: Queue,
    clients: Clients,
    patience: Duration,
}

/// Serves until SIGTERM or SIGINT.
pub fn serve(options: Options) -> Result<(), DaemonError> {
    memory::keep_heap_small();
    // With a handler for SIGXFSZ, a file size limit fails a write as a full disk does.
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
    let config = Config::load(options.config.as_deref())?;
    let socket = Socket::open(&options.socket, config.daemon.group.as_deref())?;
    let store = Store::open(&options.state_dir).inspect_err(|_| socket.remove())?;
    let daemon = Arc::new(Daemon {
        config_file: options.config,
        config: Mutex::new(Arc::new(config)),
        queue: Queue::new(store.next_id()),
        clients: Clients::default(),
        patience: options.patience,
        socket,
        store,
    });
    let executor = Executor::start(&daemon);
    spawn("signals", &daemon, |daemon| daemon.obey(signals))?;
    spawn("accept", &daemon, clients::accept)?;
    log::info!("listening on {}; runs are kept in {}", daemon.socket, options.state_dir.display());
    notify(NotifyState::Ready);

    executor.run_until_closed();
    daemon.socket.remove();
    daemon.clients.wait_for_replies();
    Ok(())
}

impl Daemon {
    fn config(&self) -> Arc<Config> {
        lock(&self.config).clone()
    }

    fn obey(&self, mut signals: Signals) {
        for signal in &mut signals {
            match signal {
                SIGTERM | SIGINT => {
                    log::info!("stopping");
                    notify(NotifyState::Stopping);
                    self.queue.close();
                }
                SIGHUP => match self.reload() {
                    Ok(()) => log::info!("reloaded the configuration"),
                    Err(error) => log::error!("keeping the old configuration: {error}"),
                },
                _ => {}
            }
        }
    }

    /// A run in progress keeps the configuration that it started with.
    fn reload(&self) -> Result<(), DaemonError> {
        let config = Config::load(self.config_file.as_deref())?;
        if config.daemon.group != self.config().daemon.group {
            self.socket.admit(config.daemon.group.as_deref())?;
        }
        *lock(&self.config) = Arc::new(config);
        Ok(())
    }
}

fn spawn(
    name: &str,
    daemon: &Arc<Daemon>,
    work: impl FnOnce(&Arc<Daemon>) + Send + 'static,
) -> io::Result<()> {
    let daemon = daemon.clone();
    thread::Builder::new().name(name.to_owned()).spawn(move || work(&daemon)).map(drop)
}

/// One client's panic must not take the daemon from the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does nothing outside systemd.
fn notify(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        log::warn!("cannot notify systemd: {error}");
    }
}
