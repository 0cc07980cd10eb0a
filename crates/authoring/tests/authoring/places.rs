//! Where an imported command runs, and whether anyone is asked first.

use serde_json::{Value, json};

use crate::import::Imported;

const STOP: &str = "```sh\nsystemctl stop queue\n```";

impl Imported {
    fn hosts(&self) -> Vec<&str> {
        let commands = self.steps().iter().filter(|step| step["risk"].is_string());
        commands.map(|step| step["host"].as_str().unwrap_or("here")).collect()
    }

    fn is_offered(&self, id: &str) -> bool {
        self.steps()
            .iter()
            .any(|step| step["choose"][0]["next"] == id && step["choose"][1]["label"] == "Skip it")
    }
}

#[test]
fn prose_that_points_at_a_machine_gives_a_host() {
    for (lead, host) in [
        ("Stop it:", "here"),
        ("Run this on Monday.", "here"),
        ("Run this on `localhost`:", "here"),
        ("Based on step-2, run:", "here"),
        ("Run this from the `infra` repo:", "here"),
        ("The node is full. On your local machine, run:", "here"),
        ("Run these on db-2:", "db-2"),
        ("Execute this on `atlas`.", "atlas"),
        ("On **db.example.com**:", "db.example.com"),
        ("Restart it on 10.0.0.7:", "10.0.0.7"),
        ("Log in to web01.", "web01"),
        ("Do not run this on db1. Use the standby.", "${{ params.host }}"),
        ("Once it has finished on db1, delete the copy:", "${{ params.host }}"),
        ("The NAS has one too. Stop it there:", "${{ params.host }}"),
        ("## Standby\nStop if this is the primary.", "${{ params.standby_host }}"),
        ("Run this on the jumpbox.", "${{ params.jumpbox_host }}"),
        ("On zeus:", "${{ params.zeus_host }}"),
        ("## lb1", "${{ params.lb1_host }}"),
        ("SSH to the node, and run:", "${{ params.node_host }}"),
        ("It can only be seen on the storage node itself:", "${{ params.storage_node_host }}"),
        ("Then for queue-2, do the same:", "${{ params.queue_2_host }}"),
        ("The server is full.\n\n## Fix\n\nStop it:", "${{ params.server }}"),
        ("На сервере queue-2 выполните:", "${{ params.queue_2_host }}"),
        ("Auf dem Replikat wird der Dienst angehalten:", "${{ params.host }}"),
        ("在备库上执行：", "${{ params.host }}"),
    ] {
        let imported = Imported::from(&format!("{lead}\n{STOP}"));
        assert_eq!(imported.hosts(), [host], "{lead}");
        let is_guessed = host.starts_with('$');
        assert_eq!(imported.draft.yaml.contains("where does it run?"), is_guessed, "{lead}");
    }
}

#[test]
fn a_login_or_a_prompt_gives_a_host_and_a_client_stays_here() {
    for (page, hosts) in [
        ("```sh\nssh db1\nrm -rf /data\nexit\nuptime\n```", &["db1", "here"][..]),
        ("```sh\nssh pve1\npct enter 104\nrm a\n```", &[]),
        ("```sh\nssh jump1\nssh db1\nrm a\nexit\nrm b\n```", &[]),
        (
            "```sh\nssh db1\nrm a\nexit\n```\nBack on your laptop:\n```sh\nrm b\n```",
            &["db1", "here"],
        ),
        ("```sh title=\"on db1\"\nrm a\n```", &["${{ params.host }}"]),
        ("```sh\nrm a  # on db1\n```", &["${{ params.host }}"]),
        ("```sh\nrm a\n```\nRun the command above on db1.", &["db1"]),
        ("```console\nora2:~ # rm b\n```", &["ora2"]),
        ("```sh\nssh db1\ntouch one\nexit\ntouch two\n```", &["db1", "here"]),
        ("```\nssh <replica>\n```\nThen:\n```\ndf\n```", &["${{ params.replica }}"]),
        (
            "```\nweb01$ uptime\nroot@db-2:~# uptime\nme@laptop$ uptime\n```",
            &["web01", "root@db-2", "here"],
        ),
        ("1. Empty it:\n\n        :::console\n        root@box # dnf clean all\n", &["root@box"]),
        ("Check the node:\n```sh\nkubectl get nodes\n```", &["here"]),
        (
            "Run this on the bastion:\n```sh\nkubectl get nodes\n```",
            &["${{ params.bastion_host }}"],
        ),
        ("Inside the pod, run:\n```sh\nls /data\n```", &[]),
        (
            "Dump it:\n```sh\npg_dump a > /tmp/a\n```\nThen:\n```sh\nkubectl cp db:/tmp/a a\n```",
            &["here"],
        ),
    ] {
        assert_eq!(Imported::from(page).hosts(), hosts, "{page}");
    }
}

#[test]
fn no_write_runs_unasked_and_one_under_unread_prose_can_be_skipped() {
    for (lead, is_offered) in [
        ("Stop it:", false),
        ("Should all else fail:", false),
        ("If it cannot recover:", true),
        ("如果服务无法恢复，才可以执行：", true),
        ("Solo si no se recupera:", true),
    ] {
        let imported = Imported::from(&format!("{lead}\n{STOP}"));
        let is_gated = imported.step("systemctl_stop_queue")["requires_approval"] == true;
        assert_eq!(imported.is_offered("systemctl_stop_queue"), is_offered, "{lead}");
        assert!(is_gated || is_offered, "{lead}");
    }
}

#[test]
fn an_unlabelled_block_under_unread_prose_is_output() {
    let page =
        |block: &str| format!("Журнал:\n```bash\ntail a.log\n```\nДолжно быть:\n```{block}\n```");
    assert_eq!(Imported::from(&page("bash\npg_basebackup -D a")).commands().len(), 2);
    for block in ["\npg_basebackup running\nall good", "\npg_basebackup -D a"] {
        assert_eq!(Imported::from(&page(block)).commands(), ["tail a.log"], "{block}");
    }
}

#[test]
fn a_wikis_own_marks_are_read() {
    for (page, commands) in [
        ("``` syntaxhighlighter-pre\nuptime\n```\n```jsx\ndf -h\n```", &["uptime", "df -h"][..]),
        ("```promql\nsum by (job) (up)\n```\n```nginx\nuser www;\n```", &[]),
        ("!!! note\n\n    Tell the owner.\n\n    ```sh\n    uptime\n    ```", &["uptime"]),
        ("```sh\nls your-folder my-app\n```", &["ls ${{ params.folder }} my-app"]),
        ("```sh {\"ignore\":\"true\"}\nuptime\n```", &[]),
    ] {
        let imported = Imported::from(page);
        assert_eq!(imported.commands(), commands, "{page}");
        assert!(!imported.draft.yaml.contains("```\n      Tell"), "{}", imported.draft.yaml);
    }
    let runme = Imported::from(
        "```sh {\"name\":\"apply\",\"cwd\":\"staging\"}\ncd web\nkubectl apply -k .\n```\n\
         ## Next\n```sh {name=look excludeFromRunAll=true}\nuptime\n```",
    );
    assert_eq!(runme.step("apply")["cwd"], "staging/web");
    assert!(runme.is_offered("look"), "{}", runme.draft.yaml);
}

#[test]
fn one_disk_is_asked_for_once() {
    let (first, second) = ("pvremove /dev/<disk>", "wipefs -a /dev/<disk>");
    for page in [
        format!("## Fix\n```sh\n{first}\n{second}\n```"),
        format!(
            "## Fix\n1. Remove it:\n   ```sh\n   {first}\n   ```\n2. Wipe it:\n   ```sh\n   {second}\n   ```"
        ),
    ] {
        let commands = Imported::from(&page).commands();
        let disks: Vec<&str> = commands.iter().filter_map(|it| it.split("/dev/").nth(1)).collect();
        assert!(matches!(disks[..], [one, other] if one == other), "{commands:?}");
    }
}

#[test]
fn only_an_inline_command_that_the_text_tells_you_to_run_is_a_step() {
    assert_eq!(
        Imported::from("- Check the pods via `kubectl get pods`.").commands(),
        ["kubectl get pods"]
    );
    assert!(Imported::from("Run `systemctl stop queue` now.").is_offered("systemctl_stop_queue"));
    assert!(Imported::from("Edit the file, then run `nginx -t`.").steps()[0]["choose"].is_array());
    for page in [
        "Do not run `rm -rf /data`.",
        "`rm -rf /data` will wipe it.",
        "When you run `rm -rf /data`, it is gone.",
        "<!-- Run `rm -rf /data`. -->",
    ] {
        assert_eq!(Imported::from(page).commands(), [""; 0], "{page}");
    }
}

#[test]
fn a_script_is_embedded_and_judged() {
    let script = "#!/bin/bash\nrm -rf \"/srv/$1\" \"$CACHE\"\n";
    let imported = Imported::from(&format!(
        "Save this as `prune.sh`:\n```\n{script}```\nThen run:\n```sh\nchmod +x prune.sh\n./prune.sh <app>\n```"
    ));
    let step = &imported.steps()[0];
    assert_eq!(imported.record["embedded"], json!({"prune.sh": script}));
    assert_eq!(step["script"], json!(["prune.sh", "${{ params.app }}"]));
    assert_eq!(step["env"], json!({"CACHE": "${{ params.cache }}"}));
    assert_eq!(
        (&step["capabilities"], &step["requires_approval"]),
        (&json!(["cli:rm"]), &json!(true))
    );
    let for_cron =
        Imported::from("Put this in /etc/cron.daily/prune:\n```\n#!/bin/sh\nrm -rf /srv/a\n```");
    assert!(for_cron.steps()[0]["manual"].is_string());
}

#[test]
fn a_diagnosis_has_its_background_its_alert_and_goes_on_past_a_failure() {
    let imported = Imported::from(
        "# QueueNotDraining\n## Meaning\nIt is slow.\n## Diagnosis\nCheck the graphs.\n\
         ```sh\ncurl http://a/health\ncurl http://a/metrics\ncurl http://a/metrics\n```",
    );
    assert_eq!(imported.record["alerts"], json!(["QueueNotDraining"]));
    let column =
        |key: &str| Value::from_iter(imported.steps()[..3].iter().map(|step| step[key].clone()));
    assert_eq!(column("id"), json!(["curl_check_graphs", "curl_metrics", "curl_metrics_again"]));
    assert_eq!(column("on_failure"), json!(["curl_metrics", "curl_metrics_again", "escalate"]));
    assert!(imported.steps()[0]["body"].as_str().is_some_and(|body| body.contains("It is slow.")));

    let guarded = Imported::from("```sh\nnginx -t\nsystemctl reload nginx\ncurl http://a/\n```");
    assert!(
        [0, 2].iter().all(|&at| guarded.steps()[at]["on_failure"].is_null()),
        "{}",
        guarded.draft.yaml
    );
    assert_eq!(Imported::from("## Meaning\nIt is slow.").steps()[0]["end"], "escalated");
}

#[test]
fn a_write_after_a_look_is_gated_and_loose_writes_can_be_skipped() {
    let planned = Imported::from("## Fix\n```sh\nterraform plan\nterraform apply\n```");
    assert_eq!(planned.step("terraform_apply")["requires_approval"], true);
    assert!(planned.draft.yaml.contains("add `-auto-approve`"));
    let pair = |second: &str| {
        Imported::from(&format!("Stop it:\n{STOP}\n{second}\n```sh\nsystemctl start queue\n```"))
    };
    assert!(pair("Start it again later:").is_offered("systemctl_start_queue"));
    assert!(!pair("Then start it:").is_offered("systemctl_start_queue"));
}

#[test]
fn a_remedy_that_is_only_advice_is_no_success() {
    let imported =
        Imported::from("## Diagnosis\n```sh\nuptime\n```\n## Mitigation\nSee the vendor's page.");
    let [_, ending] = imported.steps() else { panic!("{}", imported.draft.yaml) };
    assert!(ending["end"] == "escalated" && ending["body"].to_string().contains("vendor"));
}

#[test]
fn no_folder_host_check_command_or_warning_is_lost() {
    let moved =
        Imported::from("```\nroot@mx1:~# cd /srv\nroot@mx1:/srv# ls\nme@laptop:~$ rm a\n```");
    assert_eq!(
        [&moved.steps()[0]["cwd"], &moved.steps()[1]["cwd"]],
        [&json!("/srv"), &Value::Null]
    );
    assert_eq!(Imported::from("---\ncwd: data\n---\n```sh\nls\n```").steps()[0]["cwd"], "data");
    assert!(
        Imported::from(&format!("On web1 and web2:\n{STOP}"))
            .draft
            .yaml
            .contains("where does it run?")
    );

    let guard = Imported::from(
        "Make sure that it is there:\n```sh\ngrep DONE log\n```\nIf so:\n```sh\nrm old\n```",
    );
    assert!(["expect", "on_failure"].iter().all(|key| guard.steps()[0][key].is_null()));
    for page in [
        "If it is stale, run `touch a` and then `cp a b`.",
        "| Step | Command |\n|---|---|\n| 1 | `touch a` |\n| 2 | `cp a b` |",
    ] {
        assert_eq!(Imported::from(page).commands(), ["touch a", "cp a b"], "{page}");
    }
    let warned = Imported::from(&format!("Stop it:\n{STOP}\n## Warnings\nNever on a Monday."));
    assert!(warned.step("systemctl_stop_queue")["body"].to_string().contains("Monday"));
}
