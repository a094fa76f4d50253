//! Comment commands.

use super::World;

#[test]
fn bare_sim_reruns_the_gate_once_however_often_it_is_delivered() {
    let mut world = World::new();
    let pr = world.passing("topic");
    world.settle();
    let comment = world
        .fork
        .comment(pr.number, "maintainer", "Once more:\n/pinset sim");
    let event = world.github.take_events().remove(0);
    for _ in 0..2 {
        assert_eq!(world.github.send(&event), 202);
        world.settle();
    }
    world.tick();

    assert_eq!(world.fork.reactions(comment), ["eyes"]);
    assert_eq!(world.runs_on(pr.head), 2);
    assert!(world.replies(&pr).is_empty());
}

#[test]
fn strangers_and_mere_mentions_start_nothing() {
    let mut world = World::new();
    let pr = world.unrelated("notes");
    world.settle();
    world.fork.set_role("triager", "triage");
    world.github.take_requests();
    for (author, body) in [
        ("stranger", "/pinset sim"),
        ("triager", "/pinset help"),
        ("other[bot]", "/pinset help"),
        ("maintainer", "You could try /pinset sim, or ask @pinset"),
        ("maintainer", "> /pinset sim\n\n```\n/pinset help\n```"),
    ] {
        world.fork.comment(pr.number, author, body);
    }
    let issue = world.fork.open_issue("maintainer", "A question", "");
    world.fork.comment(issue, "maintainer", "/pinset help");
    world.settle();
    world.tick();

    let requests = world.github.take_requests();
    let writes: Vec<_> = requests.iter().filter(|r| r.is_write()).collect();
    assert!(writes.is_empty(), "{writes:#?}");
}

#[test]
fn help_and_a_mistyped_command_are_answered() {
    let world = World::new();
    let pr = world.unrelated("notes");
    world.fork.comment(pr.number, "maintainer", "/pinset help");
    world.settle();
    let typo = world
        .fork
        .comment(pr.number, "maintainer", "/pinset sim --set @everyone");
    world.settle();

    let replies = world.replies(&pr);
    assert!(replies[0].contains("/pinset audit"), "{replies:#?}");
    assert!(replies[1].contains("no option"), "{replies:#?}");
    assert_eq!(world.fork.reactions(typo), ["confused"]);
}

#[test]
fn options_are_answered_apart_and_never_write_the_required_check() {
    let world = World::new();
    let pr = world.failing("topic");
    let other = world.propose("other", &[&world.gamma, &world.alpha, &world.beta]);
    world.settle();
    let evidence = world.evidence(&pr).body;
    let checks = world.fork.checks().len();

    let with = format!("/pinset sim --with #{}", other.number);
    for command in [
        "/pinset sim --tags aged",
        &with,
        "/pinset audit",
        "/pinset sim --tags nonesuch",
    ] {
        world.fork.comment(pr.number, "maintainer", command);
        world.settle();
    }
    let replies = world.replies(&pr);
    let [aged, with, audit, unknown] = &replies[..] else {
        panic!("{replies:#?}");
    };
    assert!(aged.contains("b2") && !aged.contains("refused"), "{aged}");
    assert!(
        with.contains("upstream#2") && with.contains("refused"),
        "{with}"
    );
    assert!(
        audit.contains("audit") && !audit.contains("refused"),
        "{audit}"
    );
    assert!(unknown.contains("nonesuch"), "{unknown}");
    assert_eq!(world.fork.checks().len(), checks);
    assert_eq!(world.evidence(&pr).body, evidence);
}

#[test]
fn each_person_has_a_limit_and_is_told_once() {
    let world = World::with(|pinset| pinset.env("PINSET_COMMANDS_PER_HOUR", "2"));
    let pr = world.unrelated("notes");
    world.fork.set_role("admin", "admin");
    for author in ["maintainer"; 5].into_iter().chain(["admin"]) {
        world.fork.comment(pr.number, author, "/pinset help");
    }
    world.settle();

    let replies = world.replies(&pr);
    let count = |text| replies.iter().filter(|reply| reply.contains(text)).count();
    assert_eq!((count("/pinset audit"), count("within an hour")), (3, 1));
    assert_eq!(replies.len(), 4);
}

#[test]
fn a_build_is_refused_for_a_head_that_came_after_the_comment() {
    let world = World::new();
    let pr = world.passing("topic");
    world.settle();
    world
        .fork
        .comment(pr.number, "maintainer", "/pinset verify");
    let command = world.github.take_events().remove(0);
    // GitHub's times are in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    world.push_set("topic", &[&world.alpha, &world.clashing]);
    world.settle();
    world.github.send(&command);
    world.settle();

    let replies = world.replies(&pr);
    assert!(replies[0].contains("after the comment"), "{replies:#?}");
}
