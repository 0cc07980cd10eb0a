//! What a person is shown of a rollout, before, during and after it.

use super::fixture;
use super::mend;
use super::rolling;
use crate::support::RUN;

#[test]
fn plan_gives_the_waves_and_the_undo() {
    let planned = rolling("max_failures: 20%").cli("plan ./runbook.yaml").exits(0);
    planned
        .says("in waves of 1, 2, 2; at most 16 at once; 1 may fail")
        .says("wave 3  d e")
        .says("undo → roll/undrain");
}

#[test]
fn a_terminal_has_a_live_table_and_one_question_for_a_wave() {
    let f = rolling("");
    f.edit("runbook.yaml", "id: patch,", "id: patch, requires_approval: true,");
    f.edit("runbook.yaml", "[1, 2]", "[2, 3]");
    f.write("hold drain d", "");
    let mut terminal = f.command("run ./runbook.yaml").env("TERM", "xterm").on_terminal();
    terminal.expect("items     a b").expect("to deny:").enter("roll/patch");
    terminal.expect("wave 2  c d e").expect("ITEM  WAVE").expect("2 of 5 done, wave 2 of 2");
    mend(&f, "hold drain d");
    terminal.expect("items     c d e").expect("to deny:").enter("roll/patch");
    terminal.finish().exits(0).says("succeeded (5)  a b c d e");
}

#[test]
fn output_is_labelled_by_item_and_the_summary_groups_them() {
    let step = "{id: ask, for_each: [x, y, z, w], waves: [3], risk: read-only, capabilities: [cli:cat], run: [cat, 'ITEM']}";
    let f = fixture("", &format!("- {step}\n- {{id: done, end: success}}"));
    f.write("x", "one\n\x1b[2Jtwo");
    let shown = f
        .cli("run ./runbook.yaml")
        .exits(4)
        .says("x │ one\n")
        .says("x │ \\x1b[2Jtwo\n")
        .says("z ┆ cat: z: No such file");
    shown
        .says("succeeded (1)  x")
        .says("failed (2)  y z")
        .says("y z at `ask`: it exited with code 1")
        .says("not started (1)  w");
}

#[test]
fn runs_folds_all_but_the_children_that_need_a_look() {
    let f = rolling("");
    f.write("break patch c", "");
    f.cli(RUN).exits(4);
    f.cli("runs").says("2 of 3 child runs succeeded").says("└ c").never_says("└ b");
    f.cli("runs --children").says("└ b");
    assert_eq!(f.cli("runs --json").json().as_array().unwrap().len(), 1);
}

#[test]
fn diff_names_a_faster_pace_and_a_lost_undo() {
    for (old, new, concern) in [
        ("[1, 2]", "[100%]", "pace-changed"),
        ("max_failures: 1", "max_failures: 50%", "pace-changed"),
        (", undo: undrain", ", on_failure: undrain", "can no longer be undone"),
        (
            "id: patch, risk: reversible, capabilities: [",
            "id: patch, risk: reversible, capabilities: [cli:rm, ",
            "new-capability",
        ),
    ] {
        let f = rolling("max_failures: 1");
        f.write("old.yaml", f.read("runbook.yaml").replace("version: 1.0.0", "version: 0.9.0"));
        f.cli("diff old.yaml runbook.yaml --exit-code").exits(0);
        f.edit("runbook.yaml", old, new);
        f.cli("diff old.yaml runbook.yaml --exit-code --json").exits(1).says(concern);
    }
}

#[test]
fn the_flow_picture_has_the_steps_of_a_block_and_their_undo() {
    let f = rolling("");
    f.publish("roll", "", &crate::support::with_writes(super::ROLL));
    f.build();
    let page = f.read(&format!("{}/runbooks/acme/roll/index.html", crate::support::OUT));
    let picture = page.split("<svg").find(|svg| svg.contains(">each item<")).expect(&page);
    for part in ["data-step=\"roll/drain\"", "data-step=\"roll/undrain\"", ">undo<"] {
        assert!(picture.contains(part), "no {part} in {picture}");
    }
}
