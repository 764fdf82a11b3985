//! A rate that the user's job must keep up, as `--need` gives it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::units;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub access: Access,
    pub bytes_per_s: f64,
    /// The size of one piece, such as a frame, if the user gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

/// What the CPU does to the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    Write,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}; write a need like read=1.5GB/s, write=8MiB@60 or read=1920x1080x4@60")]
pub struct NeedError(String);

impl Access {
    pub fn name(self) -> &'static str {
        if self == Self::Read { "read" } else { "write" }
    }
}

impl FromStr for Need {
    type Err = NeedError;

    fn from_str(text: &str) -> Result<Self, NeedError> {
        let refuse = |cause: &str| NeedError(format!("{text:?} {cause}"));
        if text.contains(',') {
            return Err(refuse(
                "has a comma, but a fraction takes a point, and each need its own flag",
            ));
        }
        let (access, amount) = text.split_once('=').unwrap_or_default();
        let access = [Access::Read, Access::Write]
            .into_iter()
            .find(|it| access.trim().eq_ignore_ascii_case(it.name()))
            .ok_or_else(|| refuse("does not start with read= or write="))?;
        let Some((size, often)) = amount.split_once('@') else {
            let rate = units::parse_rate(amount).ok().filter(|_| amount.contains('/'));
            let bytes_per_s = rate.ok_or_else(|| refuse("has no rate of 100 kB/s or more"))?;
            return Ok(Self { access, bytes_per_s, bytes: None });
        };
        let bytes = units::parse_size(size).ok().or_else(|| frame_bytes(size));
        let bytes = bytes.ok_or_else(|| refuse("has no size in bytes before the @"))?;
        let bytes_per_s = per_second(often).map(|often| often * bytes as f64);
        let bytes_per_s = bytes_per_s.filter(|rate| rate.is_normal() && *rate > 0.0);
        let bytes_per_s = bytes_per_s.ok_or_else(|| refuse("has no count a second after the @"))?;
        Ok(Self { access, bytes_per_s, bytes: Some(bytes) })
    }
}

/// Width, height and bytes a pixel. The last is never guessed.
fn frame_bytes(text: &str) -> Option<u64> {
    let factors = text.split(['x', 'X', '*', '\u{d7}']).map(|factor| factor.trim().parse().ok());
    let [width, height, depth]: [u64; 3] = factors.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    width.checked_mul(height)?.checked_mul(depth).filter(|&bytes| bytes > 0)
}

fn per_second(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let number = ["fps", "hz", "/s"].iter().find_map(|unit| text.strip_suffix(unit));
    number.unwrap_or(&text).trim().parse().ok()
}

/// As it is parsed.
impl fmt::Display for Need {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = self.access.name();
        match self.bytes {
            Some(bytes) => write!(out, "{access}={bytes}@{}", self.bytes_per_s / bytes as f64),
            None => write!(out, "{access}={}/s", self.bytes_per_s),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_need_as_people_type_it_means_the_same() {
        let frames = Need { access: Access::Read, bytes_per_s: 497_664e3, bytes: Some(8_294_400) };
        for text in ["read=1920x1080x4@60", "Read = 1920 X 1080 X 4 @ 60 fps", "read=8100K@60Hz"] {
            assert_eq!(text.parse(), Ok(frames), "{text}");
        }
        let rate = Need { access: Access::Write, bytes_per_s: 1.5e9, bytes: None };
        assert_eq!("write=1.5 GB/s".parse(), Ok(rate));
        assert_eq!([frames, rate].map(|it| it.to_string().parse()), [Ok(frames), Ok(rate)]);
    }

    #[test]
    fn any_other_gets_its_cause_and_an_example() {
        for (text, cause) in [
            ("read=8,3MB@30", "comma"),
            ("1920x1080x4@60", "read= or write="),
            ("read=1920x1080@60", "no size"),
            ("read=8MiB", "no rate"),
            ("read=1Gb/s", "no rate"),
            ("write=8MiB@0", "no count"),
            ("write=8MiB@inf", "no count"),
        ] {
            let message = text.parse::<Need>().unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains("write=8MiB@60"), "{message}");
        }
    }
}
