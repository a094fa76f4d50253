//! The pull request that mends a set passes, and keeps the reason.

use serde_json::json;

use super::{assert_has, assert_lacks, online, plain, set_on_master, short};
use crate::engine::lab::{Lab, lines};
use crate::support::{Fixture, Pr, Run};

/// `clashing` is pinned, and `b3`, which refuses it, has aged. Gives it with `b3` merged in.
fn mended(world: &Fixture) -> Pr {
    set_on_master(world, &[&world.alpha, &world.clashing]);
    world.upstream.pass_hours(7);
    let text = world.upstream.read("b3", "src/c.c").unwrap();
    let merge = world.contributor.on("clashing").merge("b3");
    let merge = merge.write("src/c.c", text.replace("long c20;", "long c20 = 20;"));
    world.clashing.at(merge.commit("Merge b3"))
}

fn on_pull<'a>(world: &'a Fixture, pins: &[&Pr]) -> impl Fn(&str) -> Run + use<'a> {
    let number = world.propose("mend", pins).number.to_string();
    move |format| online(world, &["sim", "--pr", &number, "--format", format])
}

#[test]
fn the_repair_says_what_broke_the_pin_and_what_was_merged() {
    let world = Fixture::new();
    let repinned = mended(&world);
    let sim = on_pull(&world, &[&world.alpha, &repinned]);
    let row = format!(
        "| upstream#3 | upstream#102 | b3 | src/c.c | b3 | yes | {} |",
        short(repinned.head)
    );
    let comment = plain(&sim("markdown").expect(0).stdout);
    assert_has(&comment, &row);
    assert_has(&comment, "upstream#3 rewrites 1 line.");
    assert_has(&comment, "-int c20 = 20;\n+long c20 = 20;");
    assert_lacks(&comment, "loses");

    let described = plain(&sim("pr").expect(0).stdout);
    let start = "Repin upstream#3 (Give c20 a default) onto b3 after upstream#102\n\n#### What this PR changes\n";
    assert!(described.starts_with(start), "{described}");
    assert_has(&described, &row);
}

#[test]
fn a_later_tag_does_not_block_the_repair_and_the_pin_is_fixed_only_where_it_is() {
    let world = Fixture::new();
    let repinned = mended(&world);
    let later = world
        .upstream
        .on("master")
        .replace("src/c.c", "long c20;", "size_t c20;")
        .commit("Widen c20 again (#103)");
    world.upstream.release("b4", later, 0);
    let sim = on_pull(&world, &[&world.alpha, &repinned]);
    let report = sim("json").json();
    assert_eq!(report["verdict"]["conclusion"], "neutral");
    assert_eq!(report["tags"][1]["pins"][1]["standing"], "inherited");
    let comment = plain(&sim("markdown").stdout);
    assert_has(&comment, "Fixed: upstream#3 (refused), only on b3.");
    assert_has(
        &comment,
        "| upstream#3 | upstream#102 | b3 | src/c.c | b3 | yes |",
    );
}

#[test]
fn a_rebase_is_no_fast_forward() {
    let world = Fixture::new();
    mended(&world);
    let rebased = world
        .contributor
        .branch_off("clashing", "b3")
        .replace("src/c.c", "long c20;", "long c20 = 20;")
        .commit("Give c20 a default");
    let sim = on_pull(&world, &[&world.alpha, &world.clashing.at(rebased)]);
    assert_has(&plain(&sim("pr").stdout), "| src/c.c | b3 | no |");
}

#[test]
fn a_drop_names_the_commit_that_took_the_work_even_through_another_pull_request() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |item| item.write("new.c", lines("new", 20)));
    lab.release("b2", "Go on (#20)", |line| line.write("c.c", "int c;\n"));
    let work = lines("new", 19) + "reworked();\n";
    let taken = lab
        .repo
        .commit("master", "Add new (#30)", &[("new.c", &work)]);
    lab.release("b3", "Go on (#31)", |item| item.write("d.c", "int d;\n"));
    lab.release("b4", "Go on (#40)", |item| item.write("e.c", "int e;\n"));
    let before = lab.pin_file("before.json", &[pin]);
    let said = plain(
        &lab.run("sim", &[], &["--against", &before, "--format", "pr"])
            .stdout,
    );
    assert!(
        said.starts_with("Drop ggml-org#1, which upstream took\n"),
        "{said}"
    );
    let row = format!(
        "| ggml-org#1 | ggml-org#30 {} | b3 | 19/20 lines |",
        short(taken)
    );
    assert_has(&said, &row);

    let same = lab.run("sim", &[pin], &["--against", &before, "--format", "pr"]);
    same.expect(2).says("nothing to describe");
}

#[test]
fn a_swap_is_one_row_and_an_unrelated_pin_in_its_place_is_none() {
    let world = Fixture::new();
    let repinned = mended(&world);
    world.fork.copy_objects_from(&world.contributor);
    world.fork.branch("carry", repinned.head);
    let carrier = world.fork.open_pull("carry", "master");
    let sim = on_pull(&world, &[&world.gamma, &carrier]);
    let changes = sim("json").json()["changes"].take();
    let replaced = crate::engine::lab::each(&changes, "replaces");
    assert_eq!(replaced, json!([null, "upstream#3", null, null]));

    let said = plain(&sim("pr").stdout);
    assert!(
        said.starts_with("Add upstream#2 (gamma), and 2 more changes\n"),
        "{said}"
    );
    let (old, new) = (short(world.clashing.head), short(carrier.head));
    assert_has(
        &said,
        &format!("| upstream#3 → #2 | swapped | {old} → {new} |"),
    );
    assert_has(
        &said,
        &format!("| upstream#3 | upstream#102 | b3 | src/c.c | b3 | yes | {new} |"),
    );
    assert_lacks(&said, "| upstream#3 | dropped |");
}

#[test]
fn a_drop_lists_every_added_line_that_the_stacked_pin_lacks() {
    let lab = Lab::new();
    let kept = lines("f", 5) + "unlock(all);\n";
    let parent = lab.pin("b1", |change| {
        let text = kept.clone() + "x = 1;\n// a note\nunlock(all);\nint moved_elsewhere;\n";
        change
            .write("f.c", text)
            .write("g.c", "int gone_with_its_file;\n")
            .write("same.c", "x = 1;\n")
    });
    let child = lab.pin(parent, |change| {
        change
            .write("f.c", &kept)
            .write("h.c", "int moved_elsewhere;\n")
            .remove("g.c")
    });
    let before = lab.pin_file("before.json", &[child, parent]);
    let report = lab.report(&[child], &["--tags", "b1", "--against", &before]);
    let changes = report["changes"].as_array().unwrap().iter();
    let dropped = changes.filter(|change| change["kinds"] == json!(["dropped"]));
    assert_eq!(
        Vec::from_iter(dropped.map(|change| &change["lost_lines"])),
        [&json!([
            {"path": "f.c", "lines": ["x = 1;", "// a note", "unlock(all);"]},
            {"path": "g.c", "lines": ["int gone_with_its_file;"]},
        ])]
    );
}
