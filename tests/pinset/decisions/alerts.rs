//! The alert says each failure once, and gives the same plan as the commands.

use super::{assert_has, online, plain, set_on_master};
use crate::support::server::Server;
use crate::support::{Fixture, Pr};

#[test]
fn the_alert_says_each_failure_once_and_then_the_plan() {
    let world = Fixture::new();
    let stranger = |number| Pr {
        repo: "first/engine".into(),
        number,
        ..world.alpha.clone()
    };
    set_on_master(&world, &[&world.clashing, &stranger(7), &stranger(8)]);
    world.upstream.pass_hours(7);
    let _server = Server::start(&world.github);
    let alert = plain(&world.fork.issues()[0].body);

    for once in [
        "upstream#3 does not merge on b3",
        "Broken by upstream#102, since b3, in src/c.c.",
        "first#7, first#8: first/engine is not on the allow list",
        "merge b3 into its branch",
    ] {
        assert_eq!(alert.matches(once).count(), 1, "{once:?} in:\n{alert}");
    }
    assert!(!alert.contains("refused"), "{alert}");

    let said = plain(&online(&world, &["sim", "--format", "markdown"]).stdout);
    let plan = said.split("####").find(|part| part.starts_with(" Plan"));
    assert_has(&alert, plan.unwrap());
}
