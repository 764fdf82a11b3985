use tempfile::TempDir;

use super::*;
use crate::bench::record::{CaseKey, CaseResult, FORMAT, Selection, State};
use crate::bench::stored::{LARGEST_RECORD, parse_as_stored};

fn record(id: u64, results: u64) -> Record {
    let key = |bytes| CaseKey { suite: "copy".to_owned(), bytes, ..CaseKey::default() };
    let result = |bytes| CaseResult { key: key(bytes), ..CaseResult::default() };
    let results = (0..results).map(result).collect();
    Record { format: FORMAT, id: Some(id), results, ..Record::default() }
}

fn new_store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

fn cut_short(path: &Path, by: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(file.metadata().unwrap().len() - by).unwrap();
}

#[test]
fn a_stored_run_is_a_record_with_its_summary_on_the_first_line() {
    let (_folder, store) = new_store();
    store.save(7, &record(7, 3)).unwrap();
    let file = store.file(7, ENDED);
    assert_eq!(read_as_stored(&file).unwrap(), record(7, 3));
    assert_eq!(summary::read_first_line(&file), Some(Summary::of(7, &record(7, 3))));
}

#[test]
fn a_plain_record_copied_in_is_listed_under_its_file_name() {
    let (_folder, store) = new_store();
    fs::write(store.file(9, ENDED), serde_json::to_vec_pretty(&record(1, 2)).unwrap()).unwrap();
    assert_eq!(store.summary(9), Some(Summary::of(9, &record(9, 2))));
    assert_eq!(store.load(9).unwrap(), record(9, 2));
}

#[test]
fn a_file_cut_short_has_no_summary() {
    let (_folder, store) = new_store();
    store.save(1, &record(1, 3)).unwrap();
    cut_short(&store.file(1, ENDED), 10);
    assert_eq!(store.summary(1), None);
    assert!(store.load(1).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_torn_journal_keeps_its_whole_lines() {
    let (_folder, store) = new_store();
    let mut journal = store.start_journal(4, &record(4, 0)).unwrap();
    journal.append(&record(4, 2)).unwrap();
    journal.append(&record(4, 5)).unwrap();
    let running = |results| Some(Record { state: State::Running, ..record(4, results) });
    assert_eq!(store.read_journal(4), running(5));
    cut_short(&store.file(4, PARTIAL), 10);
    assert_eq!(store.read_journal(4), running(2));
}

#[test]
fn the_next_id_is_past_the_mark_and_every_file() {
    let (_folder, store) = new_store();
    assert_eq!(store.next_id(), 1);
    store.save(3, &record(3, 0)).unwrap();
    assert_eq!(store.next_id(), 4);
    store.start_journal(5, &record(5, 0)).unwrap();
    assert_eq!(store.next_id(), 6);
    store.set_next_id(70).unwrap();
    assert_eq!(store.next_id(), 70);
    store.set_next_id(8).unwrap();
    assert_eq!(store.next_id(), 8);
}

#[test]
fn pruning_keeps_the_newest_runs_and_the_journal_in_use() {
    let (_folder, store) = new_store();
    for id in [8, 9, 10, 12] {
        store.save(id, &record(id, 0)).unwrap();
    }
    for id in [7, 10, 11] {
        store.start_journal(id, &record(id, 0)).unwrap();
    }
    store.prune(1, 10).unwrap();
    assert_eq!((store.ids(), store.partial_ids()), (vec![12, 10], vec![11]));
}

#[test]
fn a_journal_keeps_the_label_and_the_request() {
    let (_folder, store) = new_store();
    let request = Some(Selection { read_only: true, ..Selection::default() });
    let run =
        Record { label: Some("a".to_owned()), request, state: State::Running, ..record(4, 2) };
    store.start_journal(4, &run).unwrap().append(&run).unwrap();
    assert_eq!(store.read_journal(4), Some(run));
}

#[test]
fn pins_are_limited_but_a_deleted_run_frees_its_own() {
    let (_folder, store) = new_store();
    let extra = pins::MOST_PINS as u64 + 1;
    (1..=extra).for_each(|id| store.save(id, &record(id, 1)).unwrap());
    (1..extra).for_each(|id| store.pin(id).unwrap());
    assert!(matches!(store.pin(extra), Err(PinError::TooMany)));
    store.pin(1).unwrap();
    fs::remove_file(store.file(1, ENDED)).unwrap();
    assert!(matches!(store.pin(1), Err(PinError::NotStored(1))));
    store.pin(extra).unwrap();
}

#[test]
fn runs_that_measured_nothing_are_pruned_first() {
    let (_folder, store) = new_store();
    for (id, results) in [(1, 2), (2, 2), (3, 0), (4, 0)] {
        store.save(id, &record(id, results)).unwrap();
    }
    store.prune(3, u64::MAX).unwrap();
    assert_eq!(store.ids(), [4, 2, 1]);
}

#[test]
fn a_folder_that_was_removed_goes_to_whoever_takes_it_first() {
    let (folder, store) = new_store();
    fs::remove_dir_all(folder.path()).unwrap();
    store.save(1, &record(1, 0)).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(StoreError::InUse(_))));
    fs::remove_dir_all(folder.path()).unwrap();
    let _other = Store::open(folder.path()).unwrap();
    assert!(matches!(store.save(2, &record(2, 0)), Err(StoreError::InUse(_))));
}

#[test]
fn a_scripts_record_may_have_fractions_but_needs_its_samples() {
    let with = |fields| {
        let key =
            r#""suite": "copy", "case": "read", "memory": "heap", "method": "u8", "bytes": 1"#;
        let text = format!(r#"{{"format": 1, "results": [{{{key}, "status": "ok", {fields}}}]}}"#);
        parse_as_stored(text.as_bytes())
    };
    assert_eq!(with(r#""samples_ns": [1.6, 3]"#).unwrap().results[0].samples_ns, [2, 3]);
    assert!(matches!(with(r#""bytes_per_s": 1e9"#), Err(RecordError::NoSamples(1))));
}

#[test]
fn a_record_reads_the_same_in_utf_16_or_with_a_byte_order_mark_and_unknown_fields() {
    let text = "\u{feff}{\r\n\"format\": 1, \"id\": 1, \"results\": [], \"later\": {}\r\n}\r\n";
    assert_eq!(parse_as_stored(text.as_bytes()).unwrap(), record(1, 0));
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf_16: Vec<u8> = text.encode_utf16().flat_map(unit).collect();
        assert_eq!(parse_as_stored(&utf_16).unwrap(), record(1, 0));
    }
}

#[test]
fn a_refused_record_names_the_cause() {
    for (text, cause) in [
        (" \n", "it is empty"),
        (r#"{"format": 1, "results": ["#, "cut short at line 1"),
        (r#"{"format": 2, "results": "laid out anew"}"#, "has format 2"),
        (r#"{"format": 1}"#, "missing field `results`"),
        ("suite,case\n", "not a record"),
    ] {
        let message = parse_as_stored(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(LARGEST_RECORD + 1).unwrap();
    assert!(read_as_stored(file.path()).unwrap_err().to_string().contains("over 64 MiB"));
}

#[test]
fn a_journal_past_the_limit_is_not_read() {
    let (_folder, store) = new_store();
    store.start_journal(4, &record(4, 2)).unwrap();
    let file = File::options().write(true).open(store.file(4, PARTIAL)).unwrap();
    file.set_len(LARGEST_RECORD + 1).unwrap();
    assert_eq!(store.read_journal(4), None);
}
