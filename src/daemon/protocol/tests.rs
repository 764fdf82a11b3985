use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::{collection, option};
use serde_json::{Map, Value, json};
use varlink_parser::{IDL, VStruct, VStructOrEnum};

use super::*;
use crate::bench::plan::Request;
use crate::bench::record::{Record, Selection};
use crate::daemon::store::Summary;

fn refusal(message: &str) -> Refusal {
    parse_call(message.as_bytes()).method.unwrap_err()
}

fn invalid(parameter: &str) -> Refusal {
    Refusal::InvalidParameter { parameter: parameter.to_owned() }
}

#[track_caller]
fn assert_same_fields(declared: &VStruct<'_>, message: impl Serialize) {
    let mut declared: Vec<&str> = declared.elts.iter().map(|field| field.name).collect();
    declared.sort_unstable();
    let message = json!(message);
    assert_eq!(declared, message.as_object().unwrap().keys().collect::<Vec<_>>());
}

#[test]
fn the_interface_files_declare_the_calls_that_are_parsed() {
    let request = Request {
        selection: Selection {
            device: Some("0".to_owned()),
            needs: vec!["read=1GB/s".parse().unwrap()],
            read_only: true,
            ..Selection::default()
        },
        time: Some(Duration::from_secs(1)),
        label: Some("nightly".to_owned()),
        ..Request::default()
    };
    let mut methods = vec![
        Method::GetInfo,
        Method::GetInterfaceDescription { interface: String::new() },
        Method::Status,
        Method::Run { request, like: Some(RunName::Latest) },
        Method::List { limit: None, before: None },
        Method::Doctor,
    ];
    for method in [Method::Get, Method::Cancel, Method::Pin, Method::Unpin] {
        methods.extend([RunName::Id(1), RunName::Previous].map(method));
    }
    let mut sent = BTreeMap::<String, Map<String, Value>>::new();
    for call in methods.iter().map(|method| method.to_call(false)) {
        let parameters = sent.entry(call["method"].as_str().unwrap().to_owned()).or_default();
        parameters.extend(call["parameters"].as_object().unwrap().clone());
    }
    for (name, text) in INTERFACES {
        let interface = IDL::try_from(text).unwrap();
        assert_eq!(interface.name, name);
        for method in &interface.method_keys {
            let parameters = sent.remove(&format!("{name}.{method}")).unwrap();
            assert_same_fields(&interface.methods[method].input, parameters);
        }
    }
    assert!(sent.is_empty(), "{sent:?}");
}

/// Python's client drops any field that the interface does not declare.
#[test]
fn the_interface_file_declares_every_field_of_the_replies() {
    let interface = IDL::try_from(INTERFACES[1].1).unwrap();
    let output = |method| &interface.methods[method].output;
    let ended = || GetReply { run: (), stored: false, store_error: Some(String::new()) };
    assert_same_fields(output("Status"), StatusReply::default());
    assert_same_fields(
        output("Run"),
        RunReply { id: 1, done: 0, total: 0, waiting_for: None, ended: Some(ended()) },
    );
    assert_same_fields(output("Get"), ended());
    for method in ["Cancel", "Pin", "Unpin"] {
        assert_same_fields(output(method), IdReply { id: 1 });
    }
    assert_same_fields(output("List"), ListReply { runs: Vec::new() });
    assert_same_fields(output("Doctor"), DoctorReply { findings: Vec::new() });
    let VStructOrEnum::VStruct(summary) = &interface.typedefs["Summary"].elt else { panic!() };
    assert_same_fields(summary, Summary::of(1, &Record::default()));
    for refusal in [Refusal::no_such_run(""), Refusal::bad_request(""), Refusal::busy("")] {
        let message = json!(refusal);
        let name = message["error"].as_str().unwrap().strip_prefix("io.socmem.").unwrap();
        assert_same_fields(&interface.errors[name].parm, &message["parameters"]);
    }
}

#[test]
fn names_the_parameter_at_fault() {
    for (method, parameters, at_fault) in [
        ("Run", json!({"sizes": ["4K"]}), "sizes"),
        ("Run", json!({"sizes": [-1]}), "sizes"),
        ("Run", json!({"suites": "copy"}), "suites"),
        ("Run", json!({"time_s": "5"}), "time_s"),
        ("Run", json!({"library": "other.so"}), "library"),
        ("Run", json!({"like": -1}), "like"),
        ("Run", json!({"label": 7}), "label"),
        ("Run", json!({"needs": "read=1GB/s"}), "needs"),
        ("Run", json!({"read_only": "yes"}), "read_only"),
        ("Pin", json!({}), "id"),
        ("Get", json!({"id": 1.5}), "id"),
        ("Cancel", json!({}), "id"),
        ("Status", json!([]), "parameters"),
    ] {
        let call = json!({"method": format!("io.socmem.{method}"), "parameters": parameters});
        assert_eq!(refusal(&call.to_string()), invalid(at_fault), "{call}");
    }
    assert_eq!(refusal("{}"), invalid("method"));
    assert_eq!(refusal(r#"{"method": "io.socmem.Status", "more": 1}"#), invalid("more"));
    assert_eq!(refusal(r#"{"method": "io.socmem.Status", "upgrade": true}"#), invalid("upgrade"));
}

#[test]
fn refuses_a_time_that_cannot_be() {
    for time_s in [0.0, -1.0, 1e-12, 1e300] {
        let call = json!({"method": "io.socmem.Run", "parameters": {"time_s": time_s}});
        assert!(refusal(&call.to_string()).to_string().starts_with("time_s is"), "{call}");
    }
}

#[test]
fn refuses_nesting_and_size_past_the_limits() {
    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 1), "]".repeat(depth - 1));
        format!(r#"{{"method": "io.socmem.Status", "org.example.extra": {open}{close}}}"#)
    };
    assert_eq!(parse_call(nested(127).as_bytes()).method, Ok(Method::Status));
    assert!(refusal(&nested(128)).to_string().contains("recursion limit"));

    let padded = |length: usize| format!("{:length$}", r#"{"method": "io.socmem.Status"}"#);
    assert_eq!(parse_call(padded(LARGEST_CALL).as_bytes()).method, Ok(Method::Status));
    assert!(refusal(&padded(LARGEST_CALL + 1)).to_string().contains("at most 16384 bytes"));
}

fn any_run() -> impl Strategy<Value = RunName> {
    prop_oneof![
        any::<u64>().prop_map(RunName::Id),
        Just(RunName::Latest),
        Just(RunName::Previous),
        LABEL.prop_map(RunName::Label),
    ]
}

const LABEL: &str = "x\\PC{0,20}x";

fn any_method() -> impl Strategy<Value = Method> {
    let names = || collection::vec(any::<String>(), 0..4);
    let time = option::of((1..1_000_000u64).prop_map(Duration::from_millis));
    let request = (names(), names(), any::<[u64; 3]>(), any::<Option<String>>(), time);
    let need = (1..1_000_000u32, 1..1000u32)
        .prop_map(|(bytes, often)| format!("read={bytes}@{often}").parse().unwrap());
    let extras =
        (option::of(any_run()), option::of(LABEL), collection::vec(need, 0..3), any::<bool>());
    prop_oneof![
        Just(Method::Status),
        any::<String>().prop_map(|interface| Method::GetInterfaceDescription { interface }),
        any_run().prop_map(Method::Get),
        any_run().prop_map(Method::Cancel),
        any_run().prop_map(Method::Pin),
        any_run().prop_map(Method::Unpin),
        any::<(Option<usize>, Option<u64>)>()
            .prop_map(|(limit, before)| Method::List { limit, before }),
        (request, extras).prop_map(|((suites, memory, sizes, device, time), extras)| {
            let ((like, label, needs, read_only), sizes) = (extras, sizes.to_vec());
            let request = Request {
                selection: Selection { suites, memory, sizes, device, needs, read_only },
                time,
                like: None,
                label,
            };
            Method::Run { request, like }
        }),
    ]
}

/// What is sent must be one message: JSON, with its only NUL at the end.
fn framed(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    send(&mut bytes, message).unwrap();
    assert_eq!(bytes.pop(), Some(0));
    assert!(!bytes.contains(&0));
    bytes
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn a_call_reads_back(method in any_method(), more: bool) {
        let call = parse_call(&framed(&method.to_call(more)));
        prop_assert_eq!(call, Call { method: Ok(method), more, oneway: false });
    }

    #[test]
    fn a_call_cut_short_is_a_bad_request(method in any_method(), cut: prop::sample::Index) {
        let bytes = framed(&method.to_call(false));
        let call = parse_call(&bytes[..cut.index(bytes.len())]);
        let is_bad_request = matches!(call.method, Err(Refusal::BadRequest { .. }));
        prop_assert!(is_bad_request);
    }

    #[test]
    fn a_damaged_call_is_refused_by_type_or_is_still_json(
        method in any_method(),
        damage in collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = framed(&method.to_call(false));
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        match parse_call(&bytes).method {
            Ok(_) => prop_assert!(serde_json::from_slice::<Value>(&bytes).is_ok()),
            Err(refusal) => {
                prop_assert_eq!(serde_json::from_slice::<Refusal>(&framed(&refusal))?, refusal);
            }
        }
    }
}
