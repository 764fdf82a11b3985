//! What the targets in fuzz/ call: each parser, with what must hold of its answer on any bytes.

use clap::ValueEnum;

use crate::bench::{self, findings, stored};
use crate::config::Config;
use crate::daemon::protocol;
use crate::profile::formats::{Hints, Source};
use crate::report::Format;
use crate::system::parse;
use crate::{profile, units};

fn assert_one_line(error: impl ToString) {
    let message = error.to_string();
    assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
}

fn assert_safe_for_a_terminal(report: &str) {
    assert!(!report.contains(|c: char| c.is_control() && c != '\n'), "{report:?}");
}

/// A call that is understood means the same when a client sends it again.
pub fn socket(bytes: &[u8]) {
    let Ok(method) = protocol::parse_call(bytes).method else { return };
    if let protocol::Method::Run { request, .. } = &method {
        request.check(&Config::default()).unwrap_or_else(assert_one_line);
    }
    let again = protocol::parse_call(method.to_call(false).to_string().as_bytes()).method;
    let is_same = |again: &protocol::Method| again.to_call(false) == method.to_call(false);
    assert!(again.as_ref().is_ok_and(is_same), "{method:?} came back as {again:?}");
}

/// A trace is refused in one line, or gives possible commands and a report.
pub fn trace(bytes: &[u8]) {
    match Source::new(bytes)
        .and_then(|source| crate::profile::formats::read(source, Hints::default()))
    {
        Err(error) => assert_one_line(error),
        Ok(observed) => {
            assert!(observed.commands.iter().all(|it| (it.call as usize) < observed.calls.len()));
            assert!(observed.host_calls.iter().all(|it| (it.site as usize) < observed.sites.len()));
            // socmem's own trace keeps whatever the runtime said, for `events-unusable` to name.
            let is_saved = memchr::memmem::find(bytes, b"socmem_trace").is_some();
            let is_possible = observed.events().all(|it| it.start_ns <= it.end_ns);
            assert!(is_saved || is_possible && !observed.commands.is_empty());
            let findings = profile::findings::findings(&observed);
            assert_safe_for_a_terminal(&profile::report::render(
                &observed,
                &findings,
                Format::Table,
            ));
            assert!(!profile::report::render(&observed, &findings, Format::Html).contains('\x1b'));
            let saved = profile::formats::to_chrome(&observed);
            let again = Source::new(saved.as_bytes())
                .and_then(|source| profile::formats::read(source, Hints::default()));
            assert_eq!(again.ok(), Some(observed));
        }
    }
}

/// No range from /proc is empty or backwards.
pub fn proc_files(bytes: &[u8]) {
    let resources = parse::iomem(bytes).unwrap_or_default();
    assert!(resources.iter().all(|resource| resource.span.start < resource.span.end));
    assert!(parse::meminfo(bytes, "CmaFree").is_none_or(|free| free % units::KIB == 0));
    parse::boot_sizes(bytes, "mem");
    parse::locks(bytes);
    parse::maps(bytes);
    parse::field(bytes, "Hardware");
    parse::number(bytes);
    parse::line(bytes).as_deref().map(parse::kernel_version);
}

/// As a flattened tree, and as a property, where the first two bytes count the cells of an address and of a size.
pub fn device_tree(bytes: &[u8]) {
    let boot_tree = crate::system::BootTree::parse(bytes);
    assert!(boot_tree.iter().flat_map(|tree| &tree.memreserve).all(|span| span.start < span.end));
    let [address_cells, size_cells, property @ ..] = bytes else { return };
    let (address_cells, size_cells) = (u64::from(*address_cells), u64::from(*size_cells));
    let spans = parse::reg(property, address_cells, size_cells).unwrap_or_default();
    assert!(spans.iter().all(|span| span.start < span.end));
    let ranges = parse::ranges(property, address_cells, 2, size_cells).unwrap_or_default();
    assert!(ranges.iter().all(|it| it.outer_start.checked_add(it.inner.size()).is_some()));
    if let Some(numbers) = parse::cells(property, size_cells) {
        assert_eq!(numbers.len() as u64 * size_cells * 4, property.len() as u64);
    }
    assert!(parse::strings(property).iter().flatten().all(|string| !string.contains('\0')));
}

/// Sizes, rates and durations are above zero, or refused in one line.
pub fn sizes(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    units::parse_size(&text).map_or_else(assert_one_line, |size| assert!(size > 0));
    units::parse_rate(&text).map_or_else(assert_one_line, |rate| assert!(rate.is_normal()));
    units::parse_duration(&text).map_or_else(assert_one_line, |time| assert!(!time.is_zero()));
    if let Ok(address) = units::parse_address(&text) {
        assert_eq!(units::parse_address(&format!("{address:#x}")), Ok(address));
    }
}

/// A configuration is refused in one line, or reaches the worker whole.
pub fn config(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    match Config::load(Some(file.path())) {
        Err(error) => assert_one_line(error),
        Ok(config) => {
            let sent = serde_json::to_string(&config).unwrap();
            let received: Config = serde_json::from_str(&sent).unwrap();
            assert_eq!(format!("{:?}", received.regions), format!("{:?}", config.regions));
        }
    }
}

/// A record is refused in one line, or gives findings and every report.
pub fn record(bytes: &[u8]) {
    match stored::parse_record(bytes) {
        Err(error) => assert_one_line(error),
        Ok(mut record) => {
            findings::refresh(&mut record);
            for &format in Format::value_variants() {
                assert!(!bench::report::render(&record, format).contains('\x1b'), "{format:?}");
            }
            assert_safe_for_a_terminal(&bench::report::render(&record, Format::Table));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn every_parser_stands_any_mix_of_its_words(
            picks in prop::collection::vec(any::<prop::sample::Index>(), 0..12),
        ) {
            let dictionary = include_str!("words.dict").lines();
            let words: Vec<String> = dictionary
                .filter_map(|line| serde_json::from_str(&line.replace("\\x", "\\u00")).ok())
                .collect();
            let text: String = picks.iter().map(|pick| pick.get(&words).as_str()).collect();
            use super::{config, device_tree, proc_files, record, sizes, socket, trace};
            for target in [socket, trace, proc_files, device_tree, sizes, config, record] {
                target(text.as_bytes());
            }
        }
    }
}
