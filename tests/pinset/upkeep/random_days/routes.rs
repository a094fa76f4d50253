//! The three ways to mend.

use super::{CODE, Days};
use crate::support::{FORK, Repo, Run, SET};
use crate::upkeep::fix::Morning;
use crate::upkeep::fix_in_the_app::accept_commands;

impl Days {
    pub fn someone_mends(&mut self, lags: bool) {
        match self.random.u8(..6) {
            0 => self.repin(lags),
            // The server waits for a lagging API to catch up.
            1 | 2 if lags => self.repin(lags),
            1 | 2 => self.use_the_app(),
            3 if !lags => self.use_the_app(),
            _ => self.fix(),
        }
    }

    fn ran(&mut self, command: &str, run: Run) {
        self.tell(format!("$ pinset {command}\n{run}"));
        assert!(
            (0..=2).contains(&run.code) && !run.stderr.contains("bug"),
            "{}",
            self.story
        );
        self.shown += &run.stdout;
    }

    fn repin(&mut self, lags: bool) {
        let (named, before) = (self.random.choice(self.listed()), self.observe());
        let named = named
            .map(|(_, pin)| pin.name())
            .filter(|_| self.random.bool());
        let mut command = vec!["repin", "--repo", FORK, "--push"];
        command.extend(named.as_deref());
        let run = self.morning.pinset.run(&command);
        let has_run = run.code < 2 && !run.stdout.contains("is not proposed");
        self.ran(&command.join(" "), run);
        self.check(&before, "pushed by repin", false);
        if has_run && !lags {
            self.check_acceptances_are_proposed();
        }
    }

    /// The server runs only in its own turns, so that each push has one author.
    fn use_the_app(&mut self) {
        let before = self.observe();
        self.tell("the server polls");
        self.server.restart();
        self.world.github.set_webhook(&self.server.webhook());
        self.server.settle(&self.world.github);
        self.check(&before, "pushed by repin", false);

        let stale = self
            .offers
            .last()
            .cloned()
            .filter(|_| self.random.u8(..3) == 0);
        let alert = self
            .world
            .fork
            .issues()
            .into_iter()
            .rfind(|issue| issue.open);
        if let Some(alert) = alert {
            self.shown += &alert.body;
            self.offers.extend(
                accept_commands(&alert.body)
                    .into_iter()
                    .rev()
                    .map(String::from),
            );
            if let Some(accept) = stale
                .or(self.offers.last().cloned())
                .filter(|_| self.random.u8(..4) > 0)
            {
                self.preview();
                let before = self.observe();
                self.world.fork.comment(alert.number, "maintainer", &accept);
                self.server.settle(&self.world.github);
                let answer = self.world.fork.bot_comments(alert.number).pop();
                self.tell(format!(
                    "{accept}\n{}",
                    answer.map(|comment| comment.body).unwrap_or_default()
                ));
                self.check(&before, "pushed by the App", true);
            }
        }
        self.check_nothing_young_can_be_merged();
        assert!(self.server.stop().success());
    }

    /// Notes the merge that `pinset fix` would open now, for another route's to be compared with.
    fn preview(&mut self) {
        let other = Morning::of(&self.world);
        other.open(&[]);
        self.note_open_merge(&other.work_tree);
    }

    fn note_open_merge(&mut self, dir: &std::path::Path) {
        if dir.exists() {
            let git = |name: &str| {
                Repo::at(dir)
                    .git(&["rev-parse", "--revs-only", name])
                    .trim()
                    .parse()
                    .ok()
            };
            if let [Some(start), Some(source), Some(tree)] =
                ["HEAD", "MERGE_HEAD", "refs/pinset/proposed^{tree}"].map(git)
            {
                self.note_tree([start, source], tree, "fix");
            }
        }
    }

    /// Opens a fix, or goes on with the one that is open.
    fn fix(&mut self) {
        let (dir, clone) = (self.morning.work_tree.clone(), self.morning.clone.clone());
        if !dir.exists() {
            clone.git(&["fetch", "--quiet"]);
            clone.git(&["reset", "--quiet", "--hard", "origin/master"]);
            let run = self.morning.open(&[]);
            self.ran("fix", run);
            self.note_open_merge(&dir);
            if !dir.exists() || self.random.bool() {
                return;
            }
        }
        let text = self.morning.file(CODE);
        if text.contains("<<<<<<<") {
            // A hasty person keeps upstream's side, and a careful one both.
            let dropped = if self.random.bool() {
                r"(?s)\|{7}.*?>{7}[^\n]*\n"
            } else {
                r"(?s)\|{7}.*?={7}\n"
            };
            let text = regex::Regex::new(dropped).unwrap().replace_all(&text, "");
            let text = regex::Regex::new("(?m)^[<>]{7}.*\n")
                .unwrap()
                .replace_all(&text, "");
            std::fs::write(dir.join(CODE), &*text).unwrap();
            self.tell("a person resolves it");
        }
        for _ in 0..2 {
            let (before, file) = (self.observe(), clone.file(SET));
            let run = self.morning.fix(&["--continue", "--push", "--no-verify"]);
            let is_refused_once = run.stdout.contains("Nothing was committed");
            self.ran("fix --continue --push", run);
            self.check(&before, "pushed by fix", true);
            self.check_pin_file(&before, &file, &clone.file(SET));
            if !is_refused_once {
                break;
            }
        }
    }
}
