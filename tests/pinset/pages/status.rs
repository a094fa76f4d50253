//! Will the next nightly build?

use serde_json::{Value, json};

use super::{PAGE, assert_has, fetch, read, set_on_master, start, status};
use crate::support::{FORK, Fixture};

const CONFIG: &str = ".github/pinset.toml";

fn in_terminal(world: &Fixture, code: i32) -> Value {
    let pinset = world.github.pinset();
    let run = pinset.run(&["status", "--repo", FORK, "--format", "json"]);
    run.expect(code).json()
}

#[test]
fn the_page_its_json_the_badge_the_alert_and_the_terminal_agree() {
    let world = Fixture::new();
    let pins = [&world.alpha, &world.beta, &world.clashing];
    // The set fails on b3, which is old enough in five hours: after tonight's start.
    set_on_master(&world, &pins);
    let start_time = world.schedule_nightly(60);
    let pr = world.propose("drop", &pins[..2]);
    world.fork.commit("docs", "Add notes", &[("NOTES.md", "x")]);
    world.fork.open_pull("docs", "master");
    let mut server = start(&world);

    let requests = world.github.count("/");
    let (json, page) = (status(&server), read(&server, PAGE));
    assert_has(
        &fetch(&server, &format!("{PAGE}/badge.svg")),
        &["next nightly: merges"],
    );
    assert_has(&fetch(&server, "/"), &[&format!("href=\"repos/{FORK}\"")]);
    assert_eq!(
        fetch(&server, "/repos/DownStream/engine/"),
        fetch(&server, PAGE)
    );
    assert_eq!(world.github.count("/"), requests);

    let list = &json["lists"][0];
    let tomorrow = start_time + jiff::SignedDuration::from_hours(24);
    assert_eq!(json["state"], "builds");
    assert_eq!(json["starts_at"], json!(start_time));
    assert_eq!(list["ahead"], json!({"tag": "b3", "starts_at": tomorrow}));
    let clashing = &list["pins"][2];
    assert_eq!(clashing["states"], json!(["clean", "refused"]));
    assert_eq!([&list["pins"][0]["breaks"], &clashing["breaks"]], [0, 1]);
    let added = |pin: usize| list["pins"][pin]["added_at"].as_str().unwrap();
    assert!(added(0) < added(2), "{list}");
    assert_eq!(json["pulls"].as_array().unwrap().len(), 1);
    assert_eq!(json["pulls"][0]["number"], pr.number);
    assert_eq!(json["pulls"][0]["verdict"], "success");

    let sim = world
        .github
        .pinset()
        .run(&["sim", "--repo", FORK, "--format", "json"]);
    let release = sim.json()["tags"][0]["mix_tag"].clone();
    assert_eq!(
        list["forecast"],
        json!({"outcome": "builds", "tag": "b2", "release": release})
    );
    let night = |time: jiff::Timestamp| time.strftime("%a %-d %b %H:%M UTC").to_string();
    let answer = [
        "The next nightly merges on b2",
        &night(start_time),
        release.as_str().unwrap(),
    ];
    assert_has(&page, &answer);
    assert_has(&page, &["once b3 has aged", "No night has been scored yet"]);
    let printed = world.github.pinset().run(&["status", "--repo", FORK]);
    assert_has(&printed.expect(0).stdout, &answer);
    assert_has(&world.fork.issues()[0].title, &[&night(tomorrow)]);

    // Now b3 is still young, and old enough by the time that the nightly starts.
    world.schedule_nightly(6 * 60);
    server.tick(&world.github);
    let json = status(&server);
    assert_eq!(json["state"], "falls-back");
    assert_eq!(
        json["lists"][0]["forecast"],
        json!({"outcome": "falls-back", "tag": "b3", "to": "b2", "release": release})
    );
    assert_eq!(json["lists"][0]["pins"][2]["breaks"], 1);
    assert_eq!(in_terminal(&world, 1)["headline"], json["headline"]);

    // The same answer, once b3 is the aged tag.
    world.upstream.pass_hours(6);
    let later = in_terminal(&world, 1);
    assert_eq!(later["lists"][0]["forecast"], json["lists"][0]["forecast"]);
}

#[test]
fn the_configured_schedule_comes_first_and_none_is_made_up() {
    let world = Fixture::new();
    let unknown = world.github.pinset().run(&["status", "--repo", FORK]);
    unknown
        .expect(0)
        .says("A build that starts now merges on b2")
        .says("no scheduled workflow looks like the nightly");

    world.schedule_nightly(60);
    let configure = |keys: &str| {
        let text = format!("[nightly]\n{keys}\n");
        world.fork.commit("master", "Configure", &[(CONFIG, &text)]);
    };
    configure("schedule = '15 9 * * *'\ntimezone = 'Asia/Tokyo'");
    let start = in_terminal(&world, 0)["starts_at"].clone();
    assert!(start.as_str().unwrap().ends_with("T00:15:00Z"), "{start}");

    let pinset = world.github.pinset();
    let file = pinset.home().join("other.toml");
    std::fs::write(&file, "[nightly]\nschedule = '15 9 * * *'\n").unwrap();
    let file = file.to_str().unwrap();
    let run = pinset.run(&["status", "--repo", FORK, "--config", file]);
    assert!(!run.expect(0).says("other.toml").stdout.contains(CONFIG));

    configure("schedule = 'at night'");
    let refused = world.github.pinset().run(&["status", "--repo", FORK]);
    refused.expect(2).says("names no time");
}

#[test]
fn it_is_never_green_for_what_was_not_proved() {
    let world = Fixture::new();
    world.schedule_nightly(60);
    let server = start(&world);
    assert_eq!(status(&server)["state"], "builds");

    // It merges, but the nightly does not take an entry in this form.
    let set = format!("{{\"prs\": [\"{}?w=1\"]}}\n", world.alpha.url());
    world
        .fork
        .commit("master", "Paste a link", &[(crate::support::SET, &set)]);
    server.settle(&world.github);
    assert_eq!(status(&server)["state"], "fails");
    assert_has(&read(&server, PAGE), &["stops at an entry"]);

    world
        .fork
        .commit("master", "Break it", &[(crate::support::SET, "{")]);
    server.settle(&world.github);
    assert_has(
        &read(&server, PAGE),
        &["Fails", "the set cannot be used", "pr-set.json:1"],
    );

    set_on_master(&world, &[&world.alpha]);
    let config = "[base]\ntag_pattern = '^nothing$'\n";
    world.fork.commit("master", "Mistype", &[(CONFIG, config)]);
    server.settle(&world.github);
    assert_eq!(status(&server)["state"], "unknown");
    assert_has(
        &read(&server, PAGE),
        &["pinset cannot tell", "no usable tag"],
    );
    assert_has(
        &fetch(&server, &format!("{PAGE}/badge.svg")),
        &["next nightly: unknown"],
    );
}

#[test]
fn a_typo_in_pinsets_configuration_says_nothing_of_the_nightly() {
    let world = Fixture::new();
    let server = start(&world);
    world.fork.commit(
        "master",
        "Mistype",
        &[(CONFIG, "[nightly]\nschedule = '61'\n")],
    );
    server.settle(&world.github);
    assert_eq!(status(&server)["state"], "unknown");
    assert_has(
        &read(&server, PAGE),
        &["its own configuration", "pinset.toml:2"],
    );
}
