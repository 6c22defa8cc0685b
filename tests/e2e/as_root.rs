//! What takes root to set up: another user, a mount, and the manual's systemd unit.

use std::{
    fs,
    io::BufRead,
    os::unix::{fs::symlink, process::CommandExt},
    process::Command,
};

use crate::{
    harness::{Finished, Home, Server},
    manual::{adapt, block},
};

const NOBODY: u32 = 65_534;

#[test]
#[ignore = "needs root and curl"]
fn another_user_of_the_machine_needs_the_printed_token() {
    for address in ["127.0.0.1:0", "[::1]:0"] {
        let mut server = Home::new().serve(&["classic", "--bind", address]);
        let line = (&mut server.stdout).lines().next().unwrap().unwrap();
        let token = line.split_once("?token=").unwrap().1;
        let status = |user: u32, query: &str| {
            let mut curl = Command::new("curl");
            curl.uid(user).args(["-sg", "--noproxy", "*", "-o/dev/null", "-w%{http_code}"]);
            let url = format!("http://{}/metrics{query}", server.address);
            Finished::from(curl.arg(url).output().unwrap()).stdout
        };
        assert_eq!(status(0, ""), "200");
        assert_eq!(status(NOBODY, ""), "401");
        assert_eq!(status(NOBODY, "?token=guess"), "401");
        assert_eq!(status(NOBODY, &format!("?token={token}")), "200");
    }
}

#[test]
#[ignore = "needs root and unshare"]
fn a_file_that_is_mounted_on_its_own_is_refused_at_once_with_no_litter() {
    let home = Home::new();
    let server = home.serve(&["classic", "--paused"]);
    fs::create_dir(home.path("pit")).unwrap();
    home.write("outside.json", "");
    home.write("pit/state.json", "");
    for arguments in [
        ["serve", "--bind", "127.0.0.1:0", "--state", "pit/state.json"].as_slice(),
        &["save", "--url", &server.url, "pit/state.json"],
    ] {
        let script = r#"mount --bind outside.json pit/state.json && exec "$0" "$@""#;
        let mut unshare = home.program("unshare");
        unshare.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_ballpit")]);
        let finished = Finished::from(unshare.args(arguments).output().unwrap());
        finished.assert_failed(1, "mount the folder");
        assert_eq!(fs::read_dir(home.path("pit")).unwrap().count(), 1);
    }
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_manuals_unit_is_valid_and_its_command_serves() {
    let home = Home::new();
    symlink(env!("CARGO_BIN_EXE_ballpit"), home.path("ballpit")).unwrap();
    let folder = home.path("").display().to_string();
    let unit = adapt(&block("hosting.md", "As a service", "ini"), "/usr/local/bin/", &folder);
    home.write("ballpit.service", &unit);
    let mut analyze = home.program("systemd-analyze");
    let verified = Finished::from(analyze.args(["verify", "./ballpit.service"]).output().unwrap());
    assert_eq!((verified.code, verified.stderr.as_str()), (Some(0), ""));

    let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let command = adapt(command, "/var/lib/ballpit/", &folder) + " --bind 127.0.0.1:0";
    let mut server = Server::start(home.program("sh").args(["-c", &format!("exec {command}")]));
    server.process.signal("TERM");
    assert!(server.process.wait().success() && home.path("pit.json").exists());
}
