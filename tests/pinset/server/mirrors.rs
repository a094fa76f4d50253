//! A mirror is replaced when it is damaged, and only then.

use std::fs;
use std::path::{Path, PathBuf};

use super::World;
use super::recovery::files;
use crate::support::server::Server;
use crate::support::{FORK, Fault, Fixture, Pinset, Run, SET, wait_for};

const FETCH: &str = "POST /upstream/engine.git/git-upload-pack";

fn over_http() -> World {
    let fixture = Fixture::new();
    let pinset = Server::settings(&fixture.github).env("PINSET_GITHUB_GIT", fixture.github.site());
    let server = Server::start_with(&fixture.github, pinset);
    World { server, fixture }
}

fn sim(pinset: &Pinset, more: &[&str]) -> Run {
    pinset.run(&[&["sim", "--repo", FORK], more].concat())
}

fn ending_in(extension: &str, dir: &Path) -> Vec<PathBuf> {
    let mut found = files(dir);
    found.retain(|path| path.extension().is_some_and(|file| file == extension));
    assert!(!found.is_empty(), "no .{extension} in {}", dir.display());
    found
}

#[test]
fn a_cut_fetch_costs_no_mirror() {
    let world = over_http();
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_GIT", world.github.site());
    sim(&pinset, &[]).expect(0);
    let packs = [world.server.data_dir(), pinset.cache()].map(|dir| ending_in("pack", &dir));

    for (n, mark) in ["packfile\n", "PACK"].into_iter().enumerate() {
        world.github.fail(FETCH, usize::MAX, Fault::CutAfter(mark));
        let pr = world.passing(&format!("topic{n}"));
        world.settle();
        let summary = world.check(pr.head).summary;
        assert!(summary.contains("cannot fetch"), "{summary}");
        assert!(!summary.contains("damaged"), "{summary}");
        sim(&pinset, &["--pr", &pr.number.to_string()]).expect(2);
        world.github.heal();
    }
    assert!(packs.concat().iter().all(|pack| pack.exists()));
    assert!(
        world
            .server
            .logged("rebuilding a damaged mirror")
            .is_empty()
    );
}

#[test]
fn words_of_damage_in_an_address_cost_no_mirror() {
    let world = Fixture::new();
    let pinset = world.github.pinset();
    let link = pinset.home().join("corrupt-packfile-inflate");
    let root = world.github.git_prefix().replace("file://", "");
    std::os::unix::fs::symlink(root, &link).unwrap();
    let pinset = pinset.env("PINSET_GITHUB_GIT", format!("file://{}", link.display()));
    sim(&pinset, &[]).expect(0);
    let packs = ending_in("pack", &pinset.cache());

    fs::remove_file(link).unwrap();
    world.fork.commit("master", "Add news", &[("NEWS", "x")]);
    sim(&pinset, &[]).expect(2).says("inflate");
    assert!(packs.iter().all(|pack| pack.exists()));
}

#[test]
fn an_index_with_spoiled_offsets_is_found_by_the_server_and_the_command_line() {
    let world = World::new();
    let pinset = world.github.pinset();
    sim(&pinset, &[]).expect(0);
    for dir in [world.server.data_dir(), pinset.cache()] {
        for index in ending_in("idx", &dir) {
            // After a header and a fan-out table come ids, checksums and offsets, then a trailer.
            let mut bytes = fs::read(&index).unwrap();
            let (objects, end) = ((bytes.len() - 1072) / 28, bytes.len() - 40);
            bytes[end - 4 * objects..end].rotate_left(4);
            fs::remove_file(&index).unwrap();
            fs::write(index, bytes).unwrap();
        }
    }
    let pr = world.passing("topic");
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
    assert_eq!(world.server.logged("rebuilding a damaged mirror").len(), 1);
    sim(&pinset, &["--pr", &pr.number.to_string()]).expect(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_superseded_fetch_leaves_no_helper_behind() {
    let world = over_http();
    let site = format!("{}/", world.github.site());
    let helpers = || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let is_helper = |process: &PathBuf| {
            let line = fs::read_to_string(process.join("cmdline")).unwrap_or_default();
            line.contains("remote-http") && line.contains(&site)
        };
        let processes = processes.map(|process| process.path());
        processes.filter(is_helper).collect::<Vec<_>>()
    };
    let stall = world
        .github
        .hold("POST /downstream/engine.git/git-upload-pack");
    let pr = world.passing("topic");
    world.github.deliver();
    stall.wait_until_reached();
    let first = helpers();
    assert!(!first.is_empty());

    let set = world.fork.read(pr.head, SET).unwrap();
    world
        .fork
        .commit("topic", "Add a line", &[(SET, &format!("{set}\n"))]);
    world.github.deliver();
    wait_for("the first fetch's helpers to end", || {
        (!helpers().iter().any(|helper| first.contains(helper))).then_some(())
    });
}

#[test]
fn old_refs_leave_the_mirror_and_the_newest_stay() {
    let world = Fixture::new();
    let pinset = world.github.pinset();
    sim(&pinset, &[]).expect(0);
    let pack = ending_in("pack", &pinset.cache()).remove(0);
    let kept = pack.ancestors().nth(3).unwrap().join("refs/kept");
    let old = fs::read(files(&kept).remove(0)).unwrap();
    for n in 0..300 {
        fs::write(kept.join(format!("{n:040}")), &old).unwrap();
    }

    let head = world.fork.commit("master", "Add news", &[("NEWS", "x")]);
    sim(&pinset, &[]).expect(0);
    assert_eq!(files(&kept).len(), 256);
    assert!(kept.join(head.to_string()).exists());
}
