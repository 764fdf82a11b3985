//! Bad and slow clients get a typed error or a closed connection, and the daemon goes on.

use std::net::Shutdown;
use std::time::Duration;

use serde_json::json;

use crate::common::Sandbox;
use crate::harness::{Daemon, SERVE, wait_until};

const STATUS: &[u8] = b"{\"method\": \"io.socmem.Status\"}\0";

#[test]
fn a_bad_message_gets_a_typed_error_and_the_connection_goes_on() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    let mut client = daemon.connect();
    let run = |parameters| json!({"method": "io.socmem.Run", "parameters": parameters}).to_string();
    let cases: [(Vec<u8>, &str); 14] = [
        ("{\"method\": ".into(), "io.socmem.BadRequest"),
        (b"{\"method\": \"\xff\"}".into(), "io.socmem.BadRequest"),
        ("".into(), "io.socmem.BadRequest"),
        ("[]".into(), "io.socmem.BadRequest"),
        (format!("{{\"a\": {}", "[".repeat(10_000)).into(), "io.socmem.BadRequest"),
        (r#"{"method": "io.socmem.Reboot"}"#.into(), "org.varlink.service.MethodNotFound"),
        (r#"{"method": "io.other.Status"}"#.into(), "org.varlink.service.InterfaceNotFound"),
        (run(json!({"sizes": "4K"})).into(), "org.varlink.service.InvalidParameter"),
        (run(json!({"path": "data"})).into(), "org.varlink.service.InvalidParameter"),
        (run(json!({"sizes": [0]})).into(), "io.socmem.BadRequest"),
        (run(json!({"sizes": Vec::from_iter(1..2000)})).into(), "io.socmem.BadRequest"),
        (run(json!({"suites": ["coffee"]})).into(), "io.socmem.BadRequest"),
        (run(json!({"memory": [sandbox.write("data", "mine")]})).into(), "io.socmem.BadRequest"),
        (run(json!({"time_s": 1e6})).into(), "io.socmem.BadRequest"),
    ];
    for (message, error) in cases {
        client.write(&[&message[..], &[0]].concat()).unwrap();
        assert_eq!(client.receive().unwrap()["error"], error, "{}", message.escape_ascii());
    }
    assert!(daemon.listed(json!({})).is_empty());
}

#[test]
fn a_huge_message_is_refused_before_its_end() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    let mut client = daemon.connect();
    client.write(&[b' '; 20_000]).unwrap();
    assert_eq!(
        client.receive().unwrap()["parameters"]["message"],
        "a message has at most 16384 bytes"
    );
    assert_eq!(client.receive(), None);
    assert_eq!(daemon.status()["queued"], 0);
}

#[test]
fn a_message_without_its_nul_is_told_so() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    let mut client = daemon.connect();
    client.write(&STATUS[..STATUS.len() - 1]).unwrap();
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert!(client.receive().unwrap().to_string().contains("must end with a NUL"));
}

#[test]
fn clients_that_drip_idle_or_stall_hold_up_nobody_and_are_dropped() {
    let sandbox = Sandbox::new();
    let daemon =
        Daemon::start_with(&sandbox, &mut sandbox.socmem(&format!("{SERVE} --patience 2s")));
    let [mut idle, mut dripping, mut deaf] = [(); 3].map(|()| daemon.connect());
    // More replies than the socket holds, and none is read.
    let calls = std::thread::spawn(move || while deaf.write(STATUS).is_ok() {});

    let sent = STATUS.iter().take_while(|&&byte| {
        assert_eq!(daemon.status()["queued"], 0);
        std::thread::sleep(Duration::from_secs(1));
        dripping.write(&[byte]).is_ok()
    });
    assert!(sent.count() < STATUS.len());
    assert!(dripping.receive().unwrap().to_string().contains("within 5 s"));
    assert_eq!(idle.receive(), None);
    wait_until("the stalled client is dropped", || calls.is_finished());
}

#[test]
fn the_65th_client_is_busy_until_one_leaves() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    let mut clients = Vec::from_iter((0..100).map(|_| daemon.connect()));
    for client in &mut clients[64..] {
        assert_eq!(client.receive().unwrap()["error"], "io.socmem.Busy");
    }
    clients[63].write(STATUS).unwrap();
    assert_eq!(clients[63].receive().unwrap()["parameters"]["queued"], 0);
    clients.truncate(63);
    wait_until("a place is free", || {
        let mut client = daemon.connect();
        client.write(STATUS).is_ok() && client.receive().unwrap()["error"].is_null()
    });
}
