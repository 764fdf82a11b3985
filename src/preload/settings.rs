//! What the environment asks of the layer.

use std::env;
use std::fs::File;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use super::capture::{BOOST_FROM_VARIABLE, BOOST_VARIABLE, CAPTURE_VARIABLE, Capture, Notice};
use super::recorder::Recorder;

pub struct Settings {
    /// There is none under a service, which nobody reports on.
    pub recorder: Option<Recorder>,
    pub boosts: bool,
    pub boost_from: Option<usize>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    recorder: open_capture().map(Recorder::new),
    boosts: env::var_os(BOOST_VARIABLE).is_some_and(|value| value == "1"),
    boost_from: env::var(BOOST_FROM_VARIABLE).ok().and_then(|bytes| bytes.parse().ok()),
});

fn open_capture() -> Option<&'static Capture> {
    let value = env::var(CAPTURE_VARIABLE).ok()?;
    let (token, path) = value.split_once(':')?;
    let capture = Capture::of(&File::options().read(true).write(true).open(path).ok()?).ok()?;
    (token.parse() == Ok(capture.token.load(Relaxed))).then_some(capture)
}

pub fn notify(notice: Notice) {
    SETTINGS.recorder.inspect(|recorder| recorder.notice(&notice));
}
