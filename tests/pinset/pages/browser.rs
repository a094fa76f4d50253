//! The pages in Chromium, on a laptop and a phone, light and dark.

use std::process::Command;

use serde_json::{Value, json};

use super::{assert_has, read, run_page, set_on_master, start};
use crate::support::nightly::large_world;
use crate::support::node_modules;
use crate::support::server::PUBLIC_URL;

#[test]
#[ignore = "needs Chromium, playwright-core and axe-core"]
fn forty_three_pins_by_sixteen_tags_read_well_in_a_browser() {
    let (world, pins) = large_world();
    let pins: Vec<_> = pins.iter().collect();
    let old = set_on_master(&world, &pins[..7]);
    let server = start(&world);
    let old = run_page(&world, old);
    set_on_master(&world, &pins[..42]);
    world.schedule_nightly(6 * 60);
    let pr = world.propose("add", &pins);
    let fewer = world.propose("fewer", &pins[..6]);
    server.settle(&world.github);
    world.fork.concluded(fewer.head, "pinset");
    server.invent_nights(30, |days| match days {
        4 => "build-failed",
        11 => "wrong",
        _ => "as-predicted",
    });
    let run = run_page(&world, pr.head);
    assert_has(&read(&server, super::PAGE), &["26 of the last 28 nights"]);

    let path = std::env::var_os("PATH").unwrap();
    let mut places = std::env::split_paths(&path).map(|dir| dir.join("chromium"));
    let chromium = places.find(|file| file.exists());
    let browser = Command::new("node")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/pinset/pages/browser.js"
        ))
        .arg(chromium.expect("chromium is not on PATH"))
        .arg(&server.url)
        .args([&run, &old].map(|link| link.replace(PUBLIC_URL, &server.url)))
        .args(std::env::var_os("PINSET_TEST_SCREENSHOTS"))
        .env("NODE_PATH", node_modules())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&browser.stderr);
    assert!(browser.status.success(), "{errors}");

    let seen: Vec<Value> = serde_json::from_slice(&browser.stdout).unwrap();
    assert_eq!(seen.len(), 4);
    for view in &seen {
        assert_eq!(view["complaints"], json!([]), "{view}");
        assert_eq!(view["cells"], 43 * 16, "{view}");
        assert_eq!(
            view["signs"],
            json!({"clean": ["✓"], "additive": ["+"], "refused": ["×"]})
        );
        assert_eq!(view["allTagsInSight"], view["device"] == "laptop", "{view}");
        assert!(view["smallestCell"].as_f64().unwrap() >= 24.0, "{view}");
        assert_eq!(view["tabStopsInGrid"], 1, "{view}");
        assert_eq!(view["darkBackground"], view["scheme"] == "dark", "{view}");
        assert_has(
            view["copied"].as_str().unwrap(),
            &["pinset mix --repo", "--commit"],
        );
        assert_has(
            view["hunk"].as_str().unwrap(),
            &["</pre><script>alert(1)</script>"],
        );
        assert_eq!(view["download"], "pinset-report.json");
    }
}
