//! What the environment asks of the layer.

use std::env;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use super::capture::{BOOST_FROM_VARIABLE, BOOST_VARIABLE, CAPTURE_VARIABLE, Capture, Notice};
use super::libraries;
use super::recorder::Recorder;
use super::reentry::{self, Place};
use super::stack::on_large_stack;
use crate::system;

#[derive(Default)]
pub struct Settings {
    /// There is none under a service, which nobody reports on.
    pub recorder: Option<Recorder>,
    pub boosts: bool,
    pub boost_from: Option<usize>,
    pub root: PathBuf,
    /// The root, if it is a made-up one. The files in its dev/ stand in for devices.
    pub stand_ins: Option<Vec<u8>>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let _guard = reentry::enter(Place::Locked);
    if libraries::is_second_copy() {
        return Settings::default();
    }
    let root = system::root().canonicalize().unwrap_or_default();
    Settings {
        recorder: open_capture().map(Recorder),
        boosts: env::var_os(BOOST_VARIABLE).is_some_and(|value| value == "1"),
        boost_from: env::var(BOOST_FROM_VARIABLE).ok().and_then(|bytes| bytes.parse().ok()),
        stand_ins: root.parent().map(|_| root.clone().into_os_string().into_vec()),
        root,
    }
});

impl Settings {
    pub fn is_on(&self) -> bool {
        self.recorder.is_some() || self.boosts
    }
}

fn open_capture() -> Option<&'static Capture> {
    let value = env::var(CAPTURE_VARIABLE).ok()?;
    let (token, path) = value.split_once(':')?;
    let capture = Capture::of(&File::options().read(true).write(true).open(path).ok()?).ok()?;
    (token.parse() == Ok(capture.token.load(Relaxed))).then_some(capture)
}

pub fn notify(notice: Notice) {
    SETTINGS.recorder.and_then(|recorder| on_large_stack(|| recorder.notice(&notice)));
}
