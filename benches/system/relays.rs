//! What viewers on relays cost the host, and how much later they see things.

use std::{thread, time::Instant};

use crate::{
    fanout::{Loadtest, running},
    harness::{Home, Server, number},
    measure::{cpu_shares, median, resident_mib, timed},
    nats::Nats,
    scenes,
};

const SECONDS: f64 = 5.0;

pub fn run() {
    let (home, nats) = (Home::new(), Nats::start(&[]));
    let host = running(scenes::gas(1_000), &["--snapshot-hz", "30", "--nats", &nats.url]);
    let relays = [(); 2].map(|()| home.listen("relay", &["--nats", &nats.url]));

    println!(
        "viewers   host % of a core   host kB/s   relay % of a core   relay MiB   Hz   kB/s a viewer"
    );
    for viewers in [10, 2_000, 10, 2_000] {
        let loads =
            relays.each_ref().map(|relay| Loadtest::start(relay, viewers / 2, SECONDS + 2.5, 0));
        let sent = host.metric("sent_bytes_total");
        let [share, relay] =
            cpu_shares([&host.process, &relays[0].process], SECONDS).map(|s| 100.0 * s);
        let rate = (host.metric("sent_bytes_total") - sent) / SECONDS / 1e3;
        let resident = resident_mib(&relays[0].process);
        let [report, _] = loads.map(Loadtest::report);
        let hz = number(&report["snapshot_hz"]["mean"]);
        let each = number(&report["bytes_per_second_per_client"]) / 1e3;
        println!(
            "{viewers:7} {share:18.2} {rate:11.1} {relay:19.1} {resident:11.0} {hz:4.1} {each:15.1}"
        );
    }

    let from = host.viewer().snapshot(|_| true).header.sequence + 10;
    let arrivals = |server: &Server| -> Vec<Instant> {
        let mut viewer = server.viewer();
        let arrival = |sequence| {
            viewer.snapshot(|snapshot| snapshot.header.sequence >= sequence);
            Instant::now()
        };
        (from..from + 90).map(arrival).collect()
    };
    let [direct, relayed] = thread::scope(|scope| {
        [&host, &relays[0]]
            .map(|server| scope.spawn(|| arrivals(server)))
            .map(|t| t.join().unwrap())
    });
    let later =
        direct.iter().zip(relayed).map(|(&direct, relayed)| (relayed - direct).as_secs_f64() * 1e3);
    println!("a snapshot arrives {:.2} ms later through a relay, at the median", median(later));
    let [direct, relayed] = [&host, &relays[0]].map(|server| {
        let mut client = server.client();
        median((0..500).map(|_| timed(|| client.cmd("release")).1))
    });
    println!("a command's round trip: {direct:.2} ms direct, {relayed:.2} ms through a relay");
}
