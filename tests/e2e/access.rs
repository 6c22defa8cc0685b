//! Who gets in, and what they may do.

use std::io::BufRead;

use serde_json::json;

use crate::harness::{Home, Server};

pub const TOKENS: [&str; 6] =
    ["--host-token", "h-secret", "--player-token", "p-secret", "--viewer-token", "v-secret"];

/// The printed invite links, for the host, a player and a viewer.
fn invites(server: &mut Server) -> Vec<String> {
    let lines = (&mut server.stdout).lines().take(3);
    lines.map(|line| line.unwrap().split(' ').next_back().unwrap().to_owned()).collect()
}

#[test]
fn on_loopback_only_the_own_user_and_the_own_pages_get_in() {
    let server = Home::new().serve(&["classic"]);
    assert_eq!(server.client().cmd("players")["players"][0]["role"], "host");
    let own = format!("http://{}", server.address);
    assert!(server.connect("", &[("Origin", &own)]).is_ok());
    for origin in ["https://other.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(server.connect("", &[("Origin", origin)]).err(), Some(403));
    }
    let proxies = ["X-Forwarded-For", "X-Forwarded-Proto", "x-forwarded-tls", "Forwarded", "Via"];
    for header in proxies.map(|name| (name, "1")).into_iter().chain([("Host", "rebound.example")]) {
        let (status, words) = server.get("/ws", &[header]);
        assert!(status == 403 && words.contains("--public-url"), "{header:?}: {words}");
    }
}

#[test]
fn a_token_gives_its_role_and_is_never_logged() {
    let server = Home::new().serve(&[&["classic"], &TOKENS[..]].concat());
    assert_eq!(server.connect("", &[]).err(), Some(401));
    assert_eq!(server.connect("?token=h-secre", &[]).err(), Some(401));
    assert_eq!(server.get("/metrics", &[]).0, 401);
    assert_eq!(server.get("/metrics", &[("Authorization", "Bearer v-secret")]).0, 200);
    assert_eq!(server.get("/healthz", &[]).0, 200);

    let [mut host, mut player, mut viewer] =
        ["h-secret", "p-secret", "v-secret"].map(|token| server.client_with(token));
    viewer.cmd("save");
    viewer.refused(json!({"cmd": "spawn"}), "forbidden", "player role");
    player.cmd("spawn");
    for name in ["pause", "step", "clear_paint", "invite", "set"] {
        player.refused(json!({"cmd": name}), "forbidden", "host role");
    }
    host.ok(json!({"cmd": "set", "allow": ["energize"]}));
    player.refused(json!({"cmd": "spawn"}), "forbidden", "switched off");
    player.cmd("energize");
    player.cmd("stats");
    host.cmd("spawn");
    assert!(!server.log().contains("secre"));
}

#[test]
fn public_admits_everyone_else_but_no_wrong_token_or_foreign_page() {
    let flags = ["classic", "--public", "viewer", "--allow-origin", "https://friend.example"];
    let server = Home::new().serve(&flags);
    assert_eq!(server.client().cmd("players")["players"][0]["role"], "viewer");
    assert_eq!(server.connect("?token=guess", &[]).err(), Some(401));
    assert!(server.connect("", &[("Origin", "https://friend.example")]).is_ok());
    assert_eq!(server.connect("", &[("Origin", "https://other.example")]).err(), Some(403));
}

#[test]
fn generated_invites_survive_a_restart_and_the_owner_needs_none() {
    let home = Home::new();
    let flags = ["classic", "--public-url", "https://pit.example/pit", "--state", "pit.json"];
    let mut server = home.serve(&flags);
    let links = invites(&mut server);
    assert!(links.iter().all(|link| link.starts_with("https://pit.example/pit/?token=")));
    assert_eq!(server.get("/pit/healthz", &[]).0, 200);

    let pause = ["send", "--url", &server.url, "pause"];
    assert_eq!(home.run(&pause).code, Some(0));
    let stranger = Home::new();
    stranger.run(&pause).assert_failed(1, "401");
    let link = links[1].replace("https://pit.example/pit", &format!("http://{}", server.address));
    assert_eq!(stranger.run(&["send", "--url", &link, "spawn"]).code, Some(0));

    drop(server);
    assert_eq!(invites(&mut home.serve(&flags)), links);
    assert_ne!(invites(&mut home.serve(&[&flags[..], &["--new-tokens"]].concat())), links);
    #[cfg(target_os = "linux")]
    for file in std::fs::read_dir(home.path("config/ballpit")).unwrap() {
        use std::os::unix::fs::PermissionsExt;
        let file = file.unwrap().metadata().unwrap();
        assert!(file.len() == 0 || file.permissions().mode() & 0o077 == 0);
    }
}

fn token(link: &str) -> &str {
    link.split_once("?token=").unwrap().1
}

#[test]
fn generated_tokens_open_only_the_sandbox_of_their_state_file_or_port() {
    let home = Home::new();
    let serve = |flags: &[&str]| home.serve(&[&["classic", "--rate-limit", "9"], flags].concat());
    let mut servers = [&[][..], &[], &["--state", "a.json"], &["--state", "b.json"]].map(serve);
    let links = servers.each_mut().map(invites);
    for (own, server) in servers.iter().enumerate() {
        for (other, link) in links.iter().flatten().enumerate() {
            let status = server.connect(&format!("?token={}", token(link)), &[]).err();
            assert_eq!(status, (other / 3 != own).then_some(401));
        }
    }
    let address = servers[0].address.clone();
    drop(servers);
    assert_eq!(invites(&mut serve(&["--bind", &address])), links[0]);
    let by_another_name = invites(&mut serve(&["--state", "./config/../a.json"]));
    assert_eq!(token(&by_another_name[0]), token(&links[2][0]));
}

#[test]
fn version_1_tokens_go_to_the_first_sandbox_that_is_shared_and_stay_with_it() {
    let home = Home::new();
    std::fs::create_dir_all(home.path("config/ballpit")).unwrap();
    home.write("config/ballpit/tokens.json", include_str!("../fixtures/tokens-version-1.json"));
    drop(home.serve(&["classic"]));
    let serve = |state| home.serve(&["classic", "--rate-limit", "9", "--state", state]);
    for _ in 0..2 {
        let (first, second) = (serve("a.json"), serve("b.json"));
        for (token, role) in [
            ("HostTokenOfVersion1ccccc", "host"),
            ("PlayerTokenOfVersion1bbb", "player"),
            ("ViewerTokenOfVersion1aaa", "viewer"),
        ] {
            let players = first.client_with(token).cmd("players")["players"].take();
            assert_eq!(players.as_array().unwrap().last().unwrap()["role"], role);
            assert_eq!(second.connect(&format!("?token={token}"), &[]).err(), Some(401));
        }
    }
}

#[test]
fn a_private_server_prints_a_lasting_link_that_is_no_invite() {
    let home = Home::new();
    let link = |server: &mut Server| (&mut server.stdout).lines().next().unwrap().unwrap();
    let mut server = home.serve(&["classic"]);
    let (first, address) = (link(&mut server), server.address.clone());
    assert!(first.contains(&format!("http://{address}/?token=")), "{first}");
    assert_eq!(server.client().cmd("invite")["invites"], json!([]));
    drop(server);
    assert_eq!(link(&mut home.serve(&["classic", "--bind", &address])), first);
    let shared = home.serve(&["classic", "--bind", &address, "--rate-limit", "9"]);
    assert_eq!(shared.connect(&format!("?token={}", token(&first)), &[]).err(), Some(401));
    drop(shared);
    drop(home.serve(&["classic", "--bind", &address, "--new-tokens"]));
    assert_ne!(link(&mut home.serve(&["classic", "--bind", &address])), first);
}

#[test]
fn a_private_server_starts_with_nowhere_to_keep_its_token() {
    let home = Home::new();
    home.write("config", "a file in place of the folder");
    assert_eq!(home.serve(&["classic"]).client().cmd("players")["players"][0]["role"], "host");
}

#[test]
fn a_sub_path_may_have_the_name_of_a_route() {
    for folder in ["/schema.json", "/ws", "/{pit}"] {
        let url = format!("https://pit.example{folder}");
        let server = Home::new().serve(&["classic", "--public-url", &url, "--public", "viewer"]);
        let folder = folder.replace('{', "%7B").replace('}', "%7D");
        assert_eq!(server.get(&format!("{folder}/healthz"), &[]).0, 200);
        server.client().cmd("stats");
    }
}

#[test]
fn a_dead_hosts_token_is_not_offered_to_whoever_has_its_port_now() {
    let home = Home::new();
    let address = home.serve(&[&["classic"], &TOKENS[..]].concat()).address.clone();
    let _successor = Home::new().serve(&[&["classic", "--bind", &address], &TOKENS[..]].concat());
    home.run(&["send", "--url", &address, "stats"]).assert_failed(1, "a token is needed");
}

#[test]
fn players_are_rate_limited_and_hosts_are_not() {
    let server = Home::new().serve(&[&["classic", "--rate-limit", "2"], &TOKENS[..]].concat());
    let refusals = |token| {
        let mut client = server.client_with(token);
        (0..30).for_each(|_| client.send(json!({"cmd": "players"})));
        (0..30).filter(|_| client.receive()["error"]["code"] == "rate_limited").count()
    };
    assert!((20..=28).contains(&refusals("p-secret")));
    assert_eq!(refusals("h-secret"), 0);
}
