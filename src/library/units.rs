//! Sizes, addresses, rates and durations, in and out.
//!
//! `MB` is 10^6 and `MiB` is 2^20. Bare `K`, `M` and `G` are binary, as on the kernel command line.

use std::time::{Duration, SystemTime};

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// No memory is this slow, so a smaller rate is a number whose unit was left out.
const SLOWEST_RATE: u64 = 100_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum UnitError {
    #[error("{0:?} is not a size; write it like 4096, 64K, 64 MiB, 1.5 GB or 0x400_0000")]
    Size(String),
    #[error("a size of 0 holds nothing; give at least 1 byte")]
    ZeroSize,
    #[error("{0:?} is not an address; write it like 0x3000_0000")]
    Address(String),
    #[error("{0:?} is not a rate; write it with its unit, like \"3.2 GB/s\"")]
    Rate(String),
    #[error("{0:?} is not a duration above zero; write it like 30s, 500ms or 2min")]
    Duration(String),
}

/// A size of at least one byte.
pub fn parse_size(text: &str) -> Result<u64, UnitError> {
    match byte_count(text) {
        Some(0) => Err(UnitError::ZeroSize),
        Some(bytes) => Ok(bytes),
        None => Err(UnitError::Size(text.to_owned())),
    }
}

/// An address or offset, which may be 0.
pub fn parse_address(text: &str) -> Result<u64, UnitError> {
    byte_count(text).ok_or_else(|| UnitError::Address(text.to_owned()))
}

/// Bytes per second.
pub fn parse_rate(text: &str) -> Result<f64, UnitError> {
    let size = text.trim();
    let size = size.strip_suffix("/s").or(size.strip_suffix("/S")).unwrap_or(size);
    // "Gb/s" is bits to some and bytes to others.
    let in_bits = size.ends_with('b') && size.chars().any(char::is_uppercase);
    byte_count(size)
        .filter(|&rate| rate >= SLOWEST_RATE && !in_bits)
        .map(|rate| rate as f64)
        .ok_or_else(|| UnitError::Rate(text.to_owned()))
}

/// A duration above zero. A bare number is seconds.
#[cfg(feature = "command")]
pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // More digits can spell 2^64 seconds, at which the parser panics.
        Err(_) if digits(text) > 16 => None,
        Err(_) => humantime::parse_duration(text).ok(),
    }
    .filter(|duration| !duration.is_zero())
    .ok_or_else(|| UnitError::Duration(text.to_owned()))
}

fn digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

fn byte_count(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(&digits.replace('_', ""), 16).ok();
    }
    // No byte has a fraction, so `1.5` has lost its unit.
    if text.parse::<f64>().is_ok_and(|bytes| bytes.fract() != 0.0) {
        return None;
    }
    // More digits need not fit 64 bits, and the parser can overflow as it rounds them off.
    if digits(&text) > 19 {
        return None;
    }
    let units = parse_size::Config::new();
    let bare_prefix = text.ends_with(['k', 'm', 'g', 't']);
    let units = if bare_prefix { units.with_binary() } else { units };
    units.parse_size(&text).ok()
}

/// `4 MiB` if the size is whole in a binary unit, `15.5 MiB` if not.
pub fn size(bytes: u64) -> String {
    let units = [(1 << 40, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
    match units.into_iter().find(|&(unit, _)| bytes >= unit) {
        Some((unit, name)) if bytes % unit == 0 => format!("{} {name}", bytes / unit),
        Some((unit, name)) if bytes >= 10 * KIB => {
            format!("{:.1} {name}", bytes as f64 / unit as f64)
        }
        _ => format!("{bytes} B"),
    }
}

/// `30.0 MB/s`, `3.20 GB/s`.
pub fn rate(bytes_per_s: f64) -> String {
    if bytes_per_s >= 1e9 {
        format!("{} GB/s", three_digits(bytes_per_s / 1e9))
    } else {
        format!("{} MB/s", three_digits(bytes_per_s / 1e6))
    }
}

/// `201 us`, `4.42 s`; ASCII, for serial consoles.
pub fn nanoseconds(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    match units.into_iter().find(|&(unit, _)| ns >= unit) {
        Some((unit, name)) => format!("{} {name}", three_digits(ns / unit)),
        None => format!("{ns:.0} ns"),
    }
}

/// `1.27`, `30.0`, `1200`: at least three digits, and no exponent.
pub fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

/// RFC 3339. A clock that is set outside the years 1970 to 9999 gives the nearer of the two.
#[cfg(feature = "command")]
pub fn timestamp(time: SystemTime) -> String {
    let last = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_seconds(time.clamp(SystemTime::UNIX_EPOCH, last)).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_clock_set_to_any_year_gives_a_timestamp() {
        let ages = Duration::from_secs(1 << 40);
        assert_eq!(timestamp(SystemTime::UNIX_EPOCH + ages), "9999-12-31T23:59:59Z");
        assert_eq!(timestamp(SystemTime::UNIX_EPOCH - ages), "1970-01-01T00:00:00Z");
    }

    #[test]
    fn every_spelling_of_a_size_means_the_same() {
        for text in ["64M", "64m", " 64 MiB ", "64mib", "0x400_0000", "0X4000000", "67_108_864"] {
            assert_eq!(parse_size(text), Ok(64 * MIB), "{text}");
        }
        assert_eq!(parse_size("64 MB"), Ok(64_000_000));
        assert_eq!(parse_size("1.5G"), Ok(1536 * MIB));
    }

    #[test]
    fn refuses_what_is_no_size() {
        assert_eq!(parse_size("0K"), Err(UnitError::ZeroSize));
        for text in
            ["", "M", "-1", "1,5M", "0x", "4 pages", "99999999999T", "18446744073709551615.6B"]
        {
            assert_eq!(parse_size(text), Err(UnitError::Size(text.to_owned())));
        }
    }

    #[test]
    fn a_rate_needs_an_unambiguous_unit() {
        assert_eq!(parse_rate("3.2 GB/s"), Ok(3.2e9));
        assert_eq!(parse_rate("3200mb/s"), Ok(3.2e9));
        assert_eq!(parse_rate("1GiB/s"), Ok(GIB as f64));
        for text in ["3.2", "3200", "25 Gb/s", "fast"] {
            assert_eq!(parse_rate(text), Err(UnitError::Rate(text.to_owned())));
        }
    }

    #[test]
    fn a_bare_duration_is_seconds() {
        assert_eq!(parse_duration("2.5"), Ok(Duration::from_millis(2500)));
        assert_eq!(parse_duration("2min"), Ok(Duration::from_secs(120)));
        for text in ["0", "0s", "-1", "nan", "soon", "18446744073709551615s 1000ms"] {
            assert_eq!(parse_duration(text), Err(UnitError::Duration(text.to_owned())));
        }
    }

    #[test]
    fn prints_short_figures() {
        assert_eq!(
            [size(4 * MIB), size(15_900 * KIB), size(4097)],
            ["4 MiB", "15.5 MiB", "4097 B"]
        );
        assert_eq!([rate(3.0e7), rate(3.2e9)], ["30.0 MB/s", "3.20 GB/s"]);
        assert_eq!([nanoseconds(201e3), nanoseconds(40.0)], ["201 us", "40 ns"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn a_whole_size_reads_back(count in 1..1024u64, power in 0..4u32) {
            let bytes = count << (10 * power);
            prop_assert_eq!(parse_size(&size(bytes)), Ok(bytes));
        }
    }
}
