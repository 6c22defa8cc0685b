//! The real window under Xvfb and the real page in Chromium, from an action until it is on screen.
//!
//! Both draw with software here, and a screenshot takes time too, so these are upper bounds.

use std::{thread, time::Duration};

use serde_json::json;

use crate::{
    chromium::Chromium,
    harness::{Home, Process, Server, eventually, number, terrain},
    measure::{Column, median, peak_mib, print_by_size, timed},
    phone::Phone,
    scenes,
    screen::{Desktop, Rgb, Screenshot},
};

/// Of the terrain that the harness makes.
const GRASS: Rgb = [78, 148, 42];

pub fn window() {
    print_by_size(|balls| {
        let desktop = Desktop::new();
        let (server, side) = serve(&desktop.home, balls);
        let open = || {
            let window = Process(desktop.ballpit(&["join", &server.url]).spawn().unwrap());
            wait_for_more(GRASS, 0, || desktop.screenshot());
            window
        };
        let (window, opened) = timed(open);
        let mut rows = vec![("open".to_owned(), opened)];
        rows.extend(changes(&desktop.home, &server, side, || desktop.screenshot()));
        rows.push(("peak MiB".to_owned(), peak_mib(&window)));
        rows
    });
}

pub fn page() {
    /// Times each frame of the wasm client, which is where it decodes and calls WebGL.
    const STOPWATCH: &str = "spent = []; const exports = wasm_exports;
        wasm_exports = { ...exports, frame() {
          const start = performance.now(); exports.frame(); spent.push(performance.now() - start);
        } }; 0";
    /// Chromium's software renderer takes seconds over 250,000 balls, so it is shown only some.
    const SHORTCUT: &str = "const { getExtension } = WebGLRenderingContext.prototype;
        WebGLRenderingContext.prototype.getExtension = function (name) {
          const extension = getExtension.call(this, name);
          const draw = extension?.drawElementsInstancedANGLE?.bind(extension);
          if (draw) {
            extension.drawElementsInstancedANGLE = (...a) => draw(...a.with(4, Math.min(a[4], 300)));
          }
          return extension;
        }";
    print_by_size(|balls| {
        let (home, mut phone) = (Home::new(), Chromium::launch());
        phone.call("Page.enable", json!({}));
        phone.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": SHORTCUT }));
        let (server, side) = serve(&home, balls);
        let ((), opened) = timed(|| {
            phone.visit(&format!("http://{}/", server.address));
            wait_for_more(GRASS, 0, || phone.screenshot());
        });
        let mut rows = vec![("open".to_owned(), opened)];
        rows.extend(changes(&home, &server, side, || phone.screenshot()));

        phone.evaluate(STOPWATCH);
        let mut frame = |_| {
            phone.evaluate("spent = []");
            server.client().step(1);
            thread::sleep(Duration::from_millis(100));
            let longest = "spent.length > 1 ? Math.max(...spent) : null";
            eventually("it has drawn", || phone.evaluate(longest).as_f64())
        };
        rows.push(("CPU a snapshot".to_owned(), median((0..9).map(&mut frame))));
        scenes::furnish(&mut server.client(), side);
        rows.push(("built: CPU a snapshot".to_owned(), median((0..9).map(&mut frame))));
        let memory = number(&phone.evaluate("wasm_memory.buffer.byteLength / 2 ** 20"));
        rows.push(("wasm MiB".to_owned(), memory));
        rows
    });
}

fn serve(home: &Home, balls: u32) -> (Server, u32) {
    let (scene, side) = scenes::hilly(home, balls);
    (home.serve_scene(scene, &[]), side)
}

fn wait_for_more(color: Rgb, than: usize, mut screenshot: impl FnMut() -> Screenshot) {
    eventually("it shows", || (screenshot().count(color) > than + 100).then_some(()));
}

/// In ms: another's stroke, and a saved edit of the terrain.
fn changes(
    home: &Home,
    server: &Server,
    side: u32,
    mut screenshot: impl FnMut() -> Screenshot,
) -> Column {
    let strokes = (1..=5_u8).map(|round| {
        let points = json!([[side / 4, side / 100 * 97], [side / 2, side / 100 * 97]]);
        let color = format!("#fe00{round:02x}");
        let paint = json!({"cmd": "paint", "points": points, "radius": side / 70, "color": color});
        timed(|| {
            server.client().ok(paint);
            wait_for_more([0xfe, 0, round], 0, &mut screenshot);
        })
        .1
    });
    let stroke = median(strokes);
    let (higher, before) = (terrain(side, side, |_, y| y > side / 4 * 3), screenshot());
    let ((), reload) = timed(|| {
        home.write("map.png", higher);
        wait_for_more(GRASS, before.count(GRASS) / 4 * 5, &mut screenshot);
    });
    vec![("a stroke".to_owned(), stroke), ("reload terrain".to_owned(), reload)]
}
