//! A real nginx with TLS in front, under a sub-path, configured as `docs/hosting.md` says.

use std::{
    fs,
    io::BufRead,
    net::{TcpListener, TcpStream},
};

use crate::{
    harness::{Client, Finished, Home, Process, Server, eventually},
    manual::{adapt, block},
};

/// The visitors' side: a certificate that they trust, and a port for nginx.
struct Site {
    home: Home,
    port: u16,
}

impl Site {
    fn new() -> Self {
        let home = Home::new();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                       -subj /CN=localhost -addext subjectAltName=DNS:localhost \
                       -addext basicConstraints=CA:FALSE -keyout privkey.pem -out fullchain.pem";
        let made = home.program("openssl").args(request.split_whitespace()).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        Self { home, port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port() }
    }

    fn url(&self, rest: &str) -> String {
        format!("https://localhost:{}/pit{rest}", self.port)
    }

    /// Only the manual's addresses and folders are changed.
    fn nginx(&self, server: &Server) -> Process {
        let folder = self.home.path("").display().to_string();
        let site = [
            ("listen 443", &format!("listen 127.0.0.1:{}", self.port)),
            ("127.0.0.1:7878", &server.address),
            ("/etc/ssl/example.org/", &folder),
            ("/var/log/nginx/", &folder),
        ]
        .iter()
        .fold(block("hosting.md", "Behind nginx", "nginx"), |text, (a, b)| adapt(&text, a, b));
        self.nginx_with(&site, "master_process off;")
    }

    fn nginx_with(&self, site: &str, settings: &str) -> Process {
        let folder = self.home.path("").display().to_string();
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};\n"))
            .concat();
        let main =
            format!("daemon off; {settings} pid nginx.pid; error_log error.log; events {{}}");
        self.home.write("nginx.conf", format!("{main}\nhttp {{\n{scratch}{site}}}\n"));

        let arguments = ["-p", &folder, "-c", "nginx.conf", "-e", "stderr"];
        let mut nginx = Process(self.home.program("nginx").args(arguments).spawn().unwrap());
        eventually("nginx listens", || {
            assert!(nginx.0.try_wait().unwrap().is_none(), "nginx has stopped");
            TcpStream::connect(("127.0.0.1", self.port)).ok()
        });
        nginx
    }

    fn ballpit(&self, args: &[&str]) -> Finished {
        let mut command = self.home.ballpit(args);
        command.env("SSL_CERT_FILE", self.home.path("fullchain.pem")).output().unwrap().into()
    }

    /// The status and body of a GET, after any redirect.
    fn get(&self, url: &str) -> (u16, String) {
        let flags = ["-sSL", "--compressed", "--noproxy", "*", "--cacert", "fullchain.pem"];
        let mut curl = self.home.program("curl");
        curl.args(flags).args(["--referer", url, "--write-out", "%{http_code}", url]);
        let Finished { stdout, .. } = curl.output().unwrap().into();
        let (body, status) = stdout.split_at(stdout.len() - 3);
        (status.parse().unwrap(), body.to_owned())
    }

    fn log(&self, name: &str) -> String {
        fs::read_to_string(self.home.path(name)).unwrap()
    }
}

#[test]
#[ignore = "needs nginx, openssl and curl"]
fn invite_links_work_through_the_proxy_and_stay_out_of_its_logs() {
    let site = Site::new();
    let mut server = Home::new().serve(&["classic", "--public-url", &site.url("/")]);
    let _nginx = site.nginx(&server);
    let lines = (&mut server.stdout).lines().take(3);
    let links: Vec<_> = lines.map(|l| l.unwrap().rsplit(' ').next().unwrap().to_owned()).collect();
    let [host, player, viewer] = &links[..] else { panic!("{links:?}") };
    let tokens = [host, player, viewer].map(|l| l.strip_prefix(&site.url("/?token=")).unwrap());

    for page in [player, &site.url("")] {
        let (status, body) = site.get(page);
        assert!(status == 200 && body.contains("<title>Ballpit"), "{status} {body}");
    }
    assert!(site.get(&site.url("/schema.json")).1.contains("$defs"));
    assert_eq!(site.get(&site.url("/metrics")).0, 401);
    let metrics = site.get(&site.url(&format!("/metrics?token={}", tokens[2]))).1;
    assert!(metrics.contains("ballpit_balls 30"), "{metrics}");

    site.ballpit(&["send", "--url", &site.url("/"), "stats"]).assert_failed(1, "401");
    site.home.run(&["send", "--url", player, "stats"]).assert_failed(1, "certificate");
    assert_eq!(site.ballpit(&["send", "--url", player, "spawn"]).json_lines()[0]["ids"][0], 31);
    assert!(site.ballpit(&["send", "--url", viewer, "spawn"]).stdout.contains("forbidden"));
    let socket = format!("wss://localhost:{}/pit/ws", site.port);
    let watch = ["watch", &socket, "--token", tokens[2], "--count", "3"];
    assert_eq!(site.ballpit(&watch).json_lines()[2]["balls"].as_array().unwrap().len(), 31);

    // Several megabytes each way: nginx's limit on a request's body must not apply.
    site.home.write("many.toml", "[[spawn]]\ncount = 20000\nradius = 1\n");
    let commands =
        [["send", "pause"], ["load", "many.toml"], ["save", "a.json"], ["load", "a.json"]];
    for [name, argument] in commands {
        let finished = site.ballpit(&[name, "--url", host, argument]);
        assert_eq!(finished.code, Some(0), "{finished:?}");
    }

    drop(server);
    assert_eq!(site.get(player).0, 502);
    eventually("the failure is logged", || site.log("ballpit.log").contains(" 502 ").then_some(()));
    let logs = site.log("ballpit.log") + &site.log("error.log");
    assert!(logs.contains("/pit/ws") && tokens.iter().all(|token| !logs.contains(token)), "{logs}");
}

#[test]
#[ignore = "needs nginx, openssl and curl"]
fn a_forgotten_public_url_is_refused_by_name() {
    let site = Site::new();
    let server = Home::new().serve(&["classic"]);
    let _nginx = site.nginx(&server);
    let (status, words) = site.get(&site.url("/"));
    assert!(status == 403 && words.contains("--public-url"), "{status} {words}");
    site.ballpit(&["send", "--url", &site.url("/"), "stats"]).assert_failed(1, "--public-url");
}

#[test]
#[ignore = "needs nginx and root"]
fn a_proxy_that_adds_no_header_does_not_make_its_visitors_host() {
    let site = Site::new();
    let server = Home::new().serve(&["classic"]);
    let bare = format!(
        "access_log off; server {{ listen 127.0.0.1:{}; location / {{ proxy_pass http://{}; \
         proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade; \
         proxy_set_header Connection upgrade; }} }}",
        site.port, server.address
    );
    let mut nginx = site.nginx_with(&bare, "user www-data;");
    let address = format!("127.0.0.1:{}", site.port);
    let refusal = Client::connect(&address, &format!("ws://{address}/ws"), &[]).err();
    // Killing the master would leave its worker running.
    nginx.signal("TERM");
    nginx.wait();
    assert_eq!(refusal, Some(401));
}
