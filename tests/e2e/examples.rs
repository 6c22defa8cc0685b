//! The manual's examples, and checks by tools that we didn't write. `.ci/scripting` installs those
//! tools and runs the tests that need them.

use std::{f64::consts::PI, fs};

use ballpit_client::address::DEFAULT_URL;
use ballpit_protocol::{CommandKind, ErrorCode, Preset};
use serde_json::{Value, json};

use crate::{
    harness::{Finished, Home, Server, number},
    manual::{adapt, block, page},
    parts::part,
};

/// Runs `program FILE` on `source`, with a deadline. It must succeed.
#[track_caller]
fn run(home: &Home, program: &[&str], source: &str) -> Finished {
    home.write("example", source);
    let output = home.program("timeout").arg("120").args(program).arg("example").output();
    let finished = Finished::from(output.unwrap());
    assert_eq!(finished.code, Some(0), "{finished:?}");
    finished
}

/// Runs an example of `docs/scripting.md` against the default scene.
#[track_caller]
fn example(heading: &str, language: &str, program: &[&str]) -> (Finished, Server) {
    let home = Home::new();
    let server = home.serve(&[]);
    let source = adapt(&block("scripting.md", heading, language), DEFAULT_URL, &server.url);
    (run(&home, program, &source), server)
}

/// Runs a shell example in which `ballpit` talks to `server`.
#[track_caller]
fn shell(home: &Home, server: &Server, script: &str) -> Finished {
    let (exe, url) = (env!("CARGO_BIN_EXE_ballpit"), &server.url);
    let function = format!(
        r#"ballpit() {{
            case $1 in scenes) ;; watch) set -- "$@" {url} ;; *) set -- "$@" --url {url} ;; esac
            '{exe}' "$@"
        }}"#
    );
    run(home, &["sh", "-e"], &format!("{function}\n{script}"))
}

fn last_number(finished: &Finished) -> f64 {
    finished.stdout.split_whitespace().next_back().unwrap().parse().unwrap()
}

#[test]
fn the_opening_conversation_is_what_the_server_says() {
    let server = Home::new().serve(&["classic", "--paused"]);
    let mut client = server.client();
    for line in block("scripting.md", "Scripting", "text").lines() {
        match line.split_at(2) {
            ("> ", command) => client.send(command),
            (_, reply) => assert_eq!(client.receive_text(), reply),
        }
    }
}

#[test]
fn the_manual_names_every_command_field_code_and_preset() {
    let server = Home::new().serve(&["classic", "--paused"]);
    let schema: Value = serde_json::from_str(&server.get("/schema.json", &[]).1).unwrap();
    let mut words: Vec<&str> = CommandKind::ALL.iter().map(|name| name.name()).collect();
    words.extend(ErrorCode::ALL.iter().map(|code| code.name()));
    words.extend(Preset::ALL.iter().map(|preset| preset.name()));
    let definitions = &schema["$defs"];
    let forms = ["Request", "Reply"].map(|name| definitions[name]["anyOf"].as_array().unwrap());
    let objects = ["Scene", "SavedState", "SavedMark", "SpawnGroup", "PartFields", "PartProgress"]
        .map(|name| &definitions[name]);
    for object in forms.into_iter().flatten().chain(objects) {
        words.extend(object["properties"].as_object().unwrap().keys().map(String::as_str));
    }
    let manual = page("scripting.md") + &page("scenes.md") + &page("rooms.md");
    words.retain(|word| !manual.contains(&format!("`{word}`")));
    words.retain(|word| !manual.contains(&format!("`{word}:")));
    words.retain(|word| !manual.contains(&format!("\"{word}\":")));
    assert!(words.is_empty(), "the manual lacks {words:?}");
}

#[test]
fn the_sample_scene_opens() {
    let home = Home::new();
    home.write("sample.toml", block("scenes.md", "Scenes", "toml"));
    let balls = home.serve(&["sample.toml", "--paused"]).client().balls();
    assert_eq!((balls.len(), number(&balls[0]["radius"])), (201, 40.0));
}

#[test]
#[ignore = "needs a POSIX shell and timeout"]
fn the_shell_examples_spawn_measure_save_and_load() {
    let home = Home::new();
    let server = home.serve(&["classic"]);
    let replies = shell(&home, &server, &block("scripting.md", "The shell", "sh")).json_lines();
    assert_eq!(replies[2]["ids"].as_array().unwrap().len(), 35);
    assert_eq!(fs::read_to_string(home.path("speeds.csv")).unwrap().lines().count(), 1 + 5 * 35);

    let mut client = server.client();
    client.cmd("pause");
    shell(&home, &server, &block("scenes.md", "Presets", "sh"));
    let stats = client.cmd("stats");
    assert_eq!(stats["balls"], 900);
    shell(&home, &server, &block("scenes.md", "Saving", "sh"));
    assert_eq!(client.cmd("stats")["hash"], stats["hash"]);
}

#[test]
#[ignore = "needs websocat"]
fn websocat_spawns_and_subscribes() {
    let lines = example("websocat", "sh", &["sh", "-e"]).0.json_lines();
    let [spawned, subscribed, events @ ..] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!((&subscribed["ok"], events.len()), (&json!(true), 3));
    for event in events {
        assert_eq!(event["balls"].as_array().unwrap().last().unwrap()["id"], spawned["ids"][4]);
    }
}

#[test]
#[ignore = "needs Python with websockets"]
fn python_steers_a_ball_tick_by_tick() {
    let (finished, _) = example("Python: step and observe", "python", &["python3"]);
    // The thrust comes at the start of a tick and gravity throughout, which leaves it 2.8 px low.
    assert!((last_number(&finished) - 200.0).abs() < 4.0, "{finished:?}");
}

#[test]
#[ignore = "needs Python with websockets"]
fn python_measures_the_pressure_of_a_gas_of_discs() {
    let (finished, _) = example("Python: measure a pressure", "python", &["python3"]);
    // The second virial term, in the box that the centres can reach. 30,000 impacts leave 0.7%.
    let expected = (1.0 + 2.0 * 1_000.0 * PI * 4.0 / 1e6) * 1_000.0 / 996.0;
    assert!((last_number(&finished) - expected).abs() < 0.025, "{finished:?}");
}

#[test]
#[ignore = "needs Python with NumPy and websockets"]
fn python_pulls_ten_thousand_balls_into_a_ring_with_arrays() {
    let (finished, _) = example("Python: arrays", "python", &["python3"]);
    // They start 385 px out on average, and x'' = −2x − 3x' leaves 1.3% of that error after 5 s.
    assert!((last_number(&finished) - 252.0).abs() < 5.0, "{finished:?}");
}

#[test]
#[ignore = "needs Python with websockets"]
fn python_referees_a_race_and_agrees_with_the_finish() {
    let (finished, server) = example("Python: referee a race", "python", &["python3"]);
    let mut client = server.client();
    let order = part(&mut client, "Finish")["order"].take();
    let named: Vec<_> =
        finished.stdout.lines().map(|line| line.split(' ').nth(1).unwrap()).collect();
    assert_eq!(order.as_array().unwrap()[..3], named);
    assert_eq!(part(&mut client, "banner")["text"], format!("{} wins!", named[0]));
}

#[test]
fn the_examples_of_parts_and_arrays_in_files_and_the_shell_work() {
    let home = Home::new();
    home.write("works.toml", block("scenes.md", "Parts", "toml"));
    let server = home.serve(&["works.toml", "--paused"]);
    let mut client = server.client();
    client.step(600);
    assert!(number(&part(&mut client, "sink")["entered"]) > 50.0);
    let replies = shell(&home, &server, &block("scripting.md", "Parts", "sh")).json_lines();
    assert_eq!(replies[1]["parts"][0]["x"], json!([0.0, 200.0]));
    assert_eq!(shell(&home, &server, &block("scripting.md", "Arrays", "sh")).json_lines().len(), 2);
}

#[test]
#[ignore = "needs Node with ws"]
fn node_sees_a_ball_bounce() {
    let (finished, server) = example("Node: follow a ball", "js", &["node"]);
    // A fall of 412 px takes 77 ticks.
    assert!(last_number(&finished) >= 77.0, "{finished:?}");
    assert_eq!(server.client().balls().len(), 1);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let home = Home::new();
    let server = home.serve(&["classic"]);
    server.client().step(10);
    assert_eq!(server.metric("balls"), 30.0);
    home.write("metrics", server.get("/metrics", &[]).1);
    run(&home, &["sh", "-e"], "promtool check metrics < metrics");
}

const VALID: &str = r##"
{"cmd":"rename","name":"Ada"}
{"cmd":"set_role","player":2,"role":"viewer"}
{"cmd":"kick","player":2}
{"cmd":"mark","name":"start"}
{"cmd":"history"}
{"cmd":"rewind","mark":1}
{"cmd":"open_room","name":"lab","preset":"cradle"}
{"cmd":"rooms"}
{"cmd":"close_room","name":"lab"}
{"cmd":"share","stop":true}
{"cmd":"spawn"}
{"cmd":"spawn","count":2,"radius":[4,7],"color":{"one_of":["#FF8800"]},"ref":{"any":[1]}}
{"cmd":"spawn","balls":[{"x":50,"y":50,"id":1,"near_terrain":false}]}
{"cmd":"energize"}
{"cmd":"energize","ids":[1],"speed":100}
{"cmd":"energize","all":true}
{"cmd":"edit","ids":[1],"vx":5}
{"cmd":"edit","balls":[{"id":1,"mass":2}]}
{"cmd":"grab","id":1,"x":5,"y":5}
{"cmd":"release"}
{"cmd":"explode","x":5,"y":5}
{"cmd":"paint","points":[[5,5],[90,5]],"solid":false,"extend":true}
{"cmd":"undo"}
{"cmd":"redo"}
{"cmd":"undo","balls":true}
{"cmd":"edit","ids":[1],"label":"Ada","extend":true}
{"cmd":"build","parts":[{"name":"z","kind":"zone","x":[0,9],"y":[0,9],"drain":false,"show":"order"}]}
{"cmd":"build","parts":[{"name":"e","kind":"emitter","rate":0,"spawn":{"radius":[2,3]},"keep":5}]}
{"cmd":"build","parts":[{"name":"w","kind":"wall","from":[5,5],"to":[9,5],"velocity":[1,0],"range":9}]}
{"cmd":"build","parts":[{"name":"s","kind":"spring","a":1,"b":[5,5],"stiffness":1},{"name":"s","length":9}]}
{"cmd":"build","parts":[{"name":"t","kind":"text","x":5,"y":5,"text":"Hi","color":"#102030"}]}
{"cmd":"parts"}
{"cmd":"listen","kinds":["zone","impact"],"ids":[1]}
{"cmd":"listen","kinds":[]}
{"cmd":"parts","names":["t"]}
{"cmd":"remove","parts":["t"]}
{"cmd":"step","ids":[1],"fields":["id","label"],"format":"json"}
{"cmd":"clear_paint"}
{"cmd":"paint","points":[[5,5]],"radius":3,"color":"#102030"}
{"cmd":"cursor","x":1,"y":2}
{"cmd":"cursor"}
{"cmd":"set","gravity":[0,9],"collision":"swap","time_scale":2,"allow":["spawn","get"]}
{"cmd":"resume"}
{"cmd":"pause"}
{"cmd":"step","ticks":2}
{"cmd":"invite"}
{"cmd":"save"}
{"cmd":"get"}
{"cmd":"get","ids":[1],"fields":["x"]}
{"cmd":"stats"}
{"cmd":"players"}
{"cmd":"remove","ids":[1]}
{"cmd":"remove","x":1,"y":1,"radius":50}
{"cmd":"remove","all":true}
{"cmd":"reset","seed":7}
{"cmd":"set","friction":0.5,"rolling_friction":0.1}
{"cmd":"spawn","angle":[0,6],"spin":{"one_of":[-3,3]}}
{"cmd":"load","scene":{"version":1,"top":"open","balls":[{"x":9,"y":9}],"spawn":[{"count":2}]}}
{"cmd":"load","preset":"cradle"}
{"cmd":"subscribe","hz":5}"##;

const INVALID: &str = r##"
{}
{"cmd":"spwan"}
{"cmd":"stats","extra":1}
{"cmd":"spawn","radius":-1}
{"cmd":"spawn","raduis":4}
{"cmd":"spawn","count":1.5}
{"cmd":"spawn","radius":[1,2,3]}
{"cmd":"spawn","radius":{"one_of":[]}}
{"cmd":"spawn","color":"red"}
{"cmd":"spawn","balls":[{"x":1}]}
{"cmd":"spawn","balls":[],"count":2}
{"cmd":"energize","ids":[1],"all":true}
{"cmd":"remove"}
{"cmd":"remove","all":false}
{"cmd":"remove","ids":[1],"all":true}
{"cmd":"remove","x":1,"y":1}
{"cmd":"edit","vx":1}
{"cmd":"edit","balls":[{"vx":1}]}
{"cmd":"grab","id":1}
{"cmd":"paint","points":[]}
{"cmd":"paint","points":[[1]]}
{"cmd":"cursor","x":1}
{"cmd":"build"}
{"cmd":"listen"}
{"cmd":"listen","kinds":["snapshot"]}
{"cmd":"build","parts":[{"kind":"zone"}]}
{"cmd":"build","parts":[{"name":"","kind":"text","x":5,"y":5,"text":"Hi"}]}
{"cmd":"build","parts":[{"name":"w","kind":"wall","from":[5,5,5],"to":[9,5]}]}
{"cmd":"build","parts":[{"name":"r","kind":"rod","a":"ball","b":1}]}
{"cmd":"spawn","label":"123456789012345678901234567890123"}
{"cmd":"get","format":"csv"}
{"cmd":"set","restitution":2}
{"cmd":"set","gravity":[0,1e6]}
{"cmd":"set","allow":["pause"]}
{"cmd":"step","ticks":3601}
{"cmd":"load"}
{"cmd":"load","preset":"gas","scene":{}}
{"cmd":"load","scene":{"version":3}}
{"cmd":"set","friction":11}
{"cmd":"load","scene":{"terrain":"map.png"}}
{"cmd":"load","scene":{"gravty":[0,0]}}
{"cmd":"get","fields":["speed"]}"##;

/// Prints each case on which the validator disagrees.
const VALIDATE: &str = r##"
import json
from jsonschema import Draft202012Validator as Validator

schema = json.load(open("schema.json", encoding="utf-8"))
Validator.check_schema(schema)
for kind, valid, instance in json.load(open("cases.json", encoding="utf-8")):
    part = Validator({"$ref": f"#/$defs/{kind}", "$defs": schema["$defs"]})
    if part.is_valid(instance) != valid or (valid and not Validator(schema).is_valid(instance)):
        print(kind, valid, json.dumps(instance)[:200])
"##;

#[test]
#[ignore = "needs Python with jsonschema"]
fn the_schema_agrees_with_the_server() {
    let home = Home::new();
    let server =
        home.serve(&["hills", "--paused", "--host-token", "secret", "--player-token", "guest"]);
    let mut client = server.client_with("secret");
    // Each has joined once it has a reply, so the guest is player 2.
    client.cmd("stats");
    let mut guest = server.client_with("guest");
    guest.cmd("stats");
    let mut cases = Vec::new();
    for (commands, valid) in [(INVALID, false), (VALID, true)] {
        for line in commands.trim().lines() {
            let reply = client.request(line);
            assert_eq!(reply["ok"], valid, "{line} gave {reply}");
            cases.extend(reply.get("scene").map(|scene| json!(["Scene", true, scene])));
            cases.push(json!(["Request", valid, line.parse::<Value>().unwrap()]));
            cases.push(json!(["Reply", true, reply]));
        }
    }
    assert!(CommandKind::ALL.iter().all(|name| VALID.contains(&format!(r#""cmd":"{name}""#))));
    cases.push(json!(["Event", true, client.receive()]));
    for line in block("scripting.md", "Events", "text").lines() {
        cases.push(json!(["Event", true, line.parse::<Value>().unwrap()]));
    }
    for reply in
        [json!({"ok": true}), json!({"ok": false}), json!({"ok": true, "tick": 1, "ids": 1})]
    {
        cases.push(json!(["Reply", false, reply]));
    }

    home.write("schema.json", server.get("/schema.json", &[]).1);
    home.write("cases.json", Value::from(cases).to_string());
    assert_eq!(run(&home, &["python3"], VALIDATE).stdout, "");
}
