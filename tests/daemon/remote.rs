//! `--host`, through the real ssh to a real sshd on loopback.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::common::{Sandbox, exits, json, stderr, stdout};
use crate::harness::{Daemon, Process, QUICK_ARGUMENTS, wait_until};

/// A login that prints, as one that sources Altera's environment does.
const NOISY_LOGIN: &str = r#"echo 'AOCL is set up'; eval "$SSH_ORIGINAL_COMMAND""#;

/// A board with an sshd, and a desk whose ssh knows it as `board`.
struct Network {
    board: Sandbox,
    desk: Sandbox,
    sshd: Process,
}

impl Network {
    fn new(login: &str) -> Self {
        let (board, desk) = (Sandbox::new(), Sandbox::new());
        for key in [board.path("key"), desk.path("key")] {
            exits(Command::new("ssh-keygen").args(["-qted25519", "-N", "", "-f"]).arg(key), 0);
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let sshd = start_sshd(&board, port, &desk.path("key.pub"), login);
        let host_key = fs::read_to_string(board.path("key.pub")).unwrap();
        let known = desk.write("known_hosts", format!("[127.0.0.1]:{port} {host_key}"));
        let settings = format!(
            "Host board\nHostName 127.0.0.1\nPort {port}\nBatchMode yes\nIdentitiesOnly yes\n\
             IdentityAgent none\nIdentityFile {:?}\nUserKnownHostsFile {known:?}\n",
            desk.path("key")
        );
        let settings = desk.write("ssh_config", settings);
        let ssh =
            desk.write("bin/ssh", format!("#!/bin/sh\nexec /usr/bin/ssh -F {settings:?} \"$@\"\n"));
        fs::set_permissions(ssh, Permissions::from_mode(0o755)).unwrap();
        Self { board, desk, sshd }
    }

    fn socmem(&self, arguments: &str) -> Command {
        let mut command = self.desk.socmem(&format!("{arguments} --host board"));
        command.env("PATH", self.desk.path("bin"));
        command
    }
}

fn start_sshd(board: &Sandbox, port: u16, authorized_keys: &Path, login: &str) -> Process {
    let binaries = Path::new(env!("CARGO_BIN_EXE_socmem")).parent().unwrap().display();
    let root = board.path("");
    let root = root.display();
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}key\nPidFile none\nStrictModes no\n\
         AuthorizedKeysFile {authorized_keys:?}\nAuthenticationMethods publickey\n\
         DisableForwarding yes\nForceCommand {login}\n\
         SetEnv SOCMEM_ROOT={root} HOME={root} PATH={binaries}:/bin\n"
    );
    if nix::unistd::geteuid().is_root() {
        // Root's sshd needs its privilege separation directory, which its service would make.
        fs::create_dir_all("/run/sshd").unwrap();
    }
    let mut command = Command::new("/usr/sbin/sshd");
    command.arg("-Def").arg(board.write("sshd_config", settings));
    let mut sshd = Process::spawn(command.stderr(File::create(board.path("sshd.log")).unwrap()));
    wait_until("sshd listens", || {
        let log = fs::read_to_string(board.path("sshd.log")).unwrap();
        assert_eq!(sshd.0.try_wait().unwrap(), None, "{log}");
        log.contains("Server listening")
    });
    sshd
}

#[test]
fn every_client_command_works_from_the_desk() {
    let network = Network::new(NOISY_LOGIN);
    let mut serve = network.board.socmem("serve --socket run/socmem/socmem.sock --state-dir state");
    let _daemon = Daemon::start_with(&network.board, &mut serve);

    let run = json(&mut network.socmem(&format!("run {QUICK_ARGUMENTS}")), 0);
    assert!(run["id"] == 1 && network.board.path("state/runs/1.json").exists());
    assert_eq!(json(&mut network.socmem("show"), 0), run);
    assert_eq!(json(&mut network.socmem("status"), 0)["queued"], 0);
    assert_eq!(json(&mut network.socmem("history"), 0)["runs"][0]["id"], 1);
    assert!(stderr(&exits(&mut network.socmem("cancel 1"), 2)).contains("already ended"));
    exits(&mut network.socmem("compare 1 1 --fail-below 80"), 0);
    let on_board = json(&mut network.board.socmem("doctor"), 0);
    assert_eq!(
        json(&mut network.socmem("doctor"), 0)["findings"][0]["id"],
        on_board["findings"][0]["id"]
    );
    exits(&mut network.socmem("show 1 --output report.html"), 0);
    assert!(network.desk.path("report.html").exists());
}

#[test]
fn a_sockets_name_stays_text_in_the_boards_shell() {
    let network = Network::new(NOISY_LOGIN);
    let socket = network.board.path("it's $HOME; ok");
    let mut serve = network.board.socmem("serve --state-dir state --socket");
    let _daemon = Daemon::start_with(&network.board, serve.arg(&socket));
    let output = exits(network.socmem("status").arg("--socket").arg(&socket), 0);
    assert!(stdout(&output).ends_with(": idle\n"));
}

#[test]
fn each_missing_link_is_named() {
    let failure = |command: &mut Command| stderr(&exits(command, 1));
    let Network { board, desk, sshd } = Network::new(NOISY_LOGIN);
    let mut status = desk.socmem("status --host board");
    assert!(failure(status.env("PATH", desk.path("nowhere"))).contains("ssh does not start"));
    let no_daemon = failure(status.env("PATH", desk.path("bin")));
    assert!(
        no_daemon.contains(board.path("run/socmem/socmem.sock").to_str().unwrap()),
        "{no_daemon}"
    );
    drop(sshd);
    assert!(failure(&mut status).contains("check that `ssh board` logs in"));

    let bare = Network::new("socmem-is-not-installed");
    assert!(failure(&mut bare.socmem("status")).contains("board/deploy board"));
}
