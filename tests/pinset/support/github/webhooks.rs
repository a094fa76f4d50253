//! Webhooks. Whatever happens in a repository with the App installed queues an event, and the
//! test decides when, whether and how often it arrives.

use std::time::Duration;

use hmac::{Hmac, Mac};
use serde_json::{Value, json};

use super::super::repo::Oid;
use super::pulls::MergeGroup;
use super::shapes::{self, merged};
use super::state::{CheckRun, Comment, Pull, State, now};
use super::{GitHub, Shared, WEBHOOK_SECRET};

#[derive(Debug, Clone)]
pub struct Event {
    pub name: String,
    pub action: String,
    pub guid: String,
    pub body: String,
}

impl Event {
    pub fn new(name: &str, payload: &Value) -> Self {
        Self {
            name: name.into(),
            action: payload["action"].as_str().unwrap_or_default().into(),
            guid: format!("{:032x}", fastrand::u128(..)),
            body: payload.to_string(),
        }
    }

    /// The value of `X-Hub-Signature-256`.
    pub fn signature(&self, secret: &str) -> String {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        format!(
            "sha256={}",
            hex::encode(mac.chain_update(&self.body).finalize().into_bytes())
        )
    }

    /// Posts it, and returns the answer's status; 0 if none came.
    pub fn send_to(&self, url: &str) -> u16 {
        self.send_signed(url, &self.signature(WEBHOOK_SECRET))
    }

    pub fn send_signed(&self, url: &str, signature: &str) -> u16 {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(30)));
        let request = config
            .build()
            .new_agent()
            .post(url)
            .header("Content-Type", "application/json")
            .header("X-GitHub-Event", &self.name)
            .header("X-GitHub-Delivery", &self.guid)
            .header("X-Hub-Signature-256", signature);
        request
            .send(&self.body)
            .map_or(0, |answer| answer.status().as_u16())
    }
}

impl GitHub {
    /// Where deliveries go: the server's `/webhook`.
    pub fn set_webhook(&self, url: &str) {
        self.shared.lock().webhook_url = Some(url.into());
    }

    /// Takes the queued events, oldest first, to send or to lose.
    pub fn take_events(&self) -> Vec<Event> {
        self.shared.take_events()
    }

    /// Sends the queued events in order. Each must be accepted.
    #[track_caller]
    pub fn deliver(&self) {
        for event in self.take_events() {
            let status = self.send(&event);
            assert!((200..300).contains(&status), "{} got {status}", event.name);
        }
    }

    /// Sends one event to the webhook, and lists it among the App's deliveries.
    pub fn send(&self, event: &Event) -> u16 {
        self.shared.send(event)
    }

    /// From now on, sends events as they happen, those that pinset itself causes included.
    pub fn keep_delivering(&self) {
        let shared = self.shared.clone();
        std::thread::spawn(move || {
            while !shared.lock().stopped {
                for event in shared.take_events() {
                    shared.send(&event);
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        });
    }

    /// Lists a delivery as having got `status`, without sending it.
    pub fn record_delivery(&self, event: &Event, status: u16) {
        self.shared
            .lock()
            .deliveries
            .push((event.clone(), status, now()));
    }
}

impl Shared {
    fn take_events(&self) -> Vec<Event> {
        let mut state = self.lock();
        state.notice_pushes();
        std::mem::take(&mut state.outbox)
    }

    fn send(&self, event: &Event) -> u16 {
        let url = self
            .lock()
            .webhook_url
            .clone()
            .expect("call set_webhook first");
        let status = event.send_to(&url);
        self.lock().deliveries.push((event.clone(), status, now()));
        status
    }
}

impl State {
    pub fn announce(
        &mut self,
        repo: &str,
        name: &str,
        sender: &str,
        payload: impl FnOnce(&Self) -> Value,
    ) {
        let Some(id) = self.installation_on(repo) else {
            return;
        };
        if self.app.events.iter().any(|event| event == name) && !self.installations[&id].suspended {
            let common = json!({
                "installation": {"id": id, "node_id": "I"},
                "repository": self.repo_json(repo),
                "sender": shapes::user(sender),
            });
            self.outbox
                .push(Event::new(name, &merged(common, payload(self))));
        }
    }

    pub fn announce_pull(&mut self, repo: &str, before: &Pull, action: &str) {
        self.announce(repo, "pull_request", &before.author, |state| {
            let pull = &state.repo(repo).pulls[&before.number];
            let change = match action {
                "synchronize" => {
                    json!({"before": before.head.to_string(), "after": pull.head.to_string()})
                }
                "edited" if before.target != pull.target => json!({"changes": {"base": {
                    "ref": {"from": before.target}, "sha": {"from": before.base.to_string()},
                }}}),
                "edited" => json!({"changes": {"title": {"from": before.title}}}),
                "stacked" => json!({"stack": pull.stack.as_ref().map(shapes::stack)}),
                _ => json!({}),
            };
            let pull_request = state.pull_json(repo, pull);
            merged(
                change,
                json!({"action": action, "number": pull.number, "pull_request": pull_request}),
            )
        });
    }

    pub fn announce_push(
        &mut self,
        repo: &str,
        branch: &str,
        before: Option<&Oid>,
        after: Option<&Oid>,
    ) {
        let id = |commit: Option<&Oid>| commit.map_or("0".repeat(40), Oid::to_string);
        self.announce(repo, "push", "maintainer", |state| {
            // In this event alone, the repository's time is a number.
            let mut repository = state.repo_json(repo);
            repository["pushed_at"] = state.repo(repo).pushed_at.as_second().into();
            json!({
                "repository": repository,
                "ref": format!("refs/heads/{branch}"), "before": id(before), "after": id(after),
                "created": before.is_none(), "deleted": after.is_none(), "commits": [],
            })
        });
    }

    pub fn announce_comment(&mut self, repo: &str, comment: &Comment, action: &str) {
        self.announce(repo, "issue_comment", &comment.author, |state| {
            let repo = state.repo(repo);
            let issue = shapes::issue(repo, comment.on);
            json!({"action": action, "issue": issue, "comment": state.comment_json(repo, comment)})
        });
    }

    /// Like GitHub's for a fork's pull request, these name no pull request.
    pub fn announce_rerun(&mut self, repo: &str, run: &CheckRun, button: Option<&str>) {
        self.announce(repo, "check_run", "maintainer", |state| {
            let press = match button {
                Some(id) => {
                    json!({"action": "requested_action", "requested_action": {"identifier": id}})
                }
                None => json!({"action": "rerequested"}),
            };
            merged(press, json!({"check_run": state.check_json(run)}))
        });
    }

    pub fn announce_suite_rerun(&mut self, repo: &str, head: Oid) {
        self.announce(repo, "check_suite", "maintainer", |state| {
            json!({"action": "rerequested", "check_suite": {
                "id": 1, "head_sha": head.to_string(), "head_branch": null, "pull_requests": [],
                "app": state.app_json(),
            }})
        });
    }

    pub fn announce_group(&mut self, repo: &str, group: &MergeGroup, action: &str) {
        self.announce(repo, "merge_group", "maintainer", |_| {
            json!({"action": action, "merge_group": {
                "head_sha": group.head.to_string(), "head_ref": format!("refs/heads/{}", group.branch),
                "base_sha": group.base.to_string(), "base_ref": format!("refs/heads/{}", group.target),
            }})
        });
    }

    pub fn announce_installation(&mut self, id: u64, action: &str) {
        let repos: Vec<_> = self.installations[&id]
            .repos
            .iter()
            .map(|r| self.repo_json(r))
            .collect();
        let installation = self.installation_json(id);
        let payload =
            json!({"action": action, "installation": installation, "repositories": repos});
        self.outbox.push(Event::new("installation", &payload));
    }

    pub fn announce_selection(&mut self, id: u64, repo: &str, action: &str) {
        let mut payload = json!({
            "action": action, "installation": self.installation_json(id),
            "repositories_added": [], "repositories_removed": [],
        });
        payload[format!("repositories_{action}")] = json!([self.repo_json(repo)]);
        self.outbox
            .push(Event::new("installation_repositories", &payload));
    }
}
