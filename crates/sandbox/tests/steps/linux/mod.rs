mod confining;
mod ending;
mod fixture;
mod host;
mod running;
mod sandbox;
mod supervisor;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($test:path),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

pub(crate) fn main() {
    supervisor::play_if_asked();

    let mut trials = trials![
        running::exits_are_reported,
        running::a_failed_exec_is_not_started,
        running::a_step_gets_exactly_what_it_is_given,
        running::a_step_inherits_nothing_by_accident,
        running::large_arguments_and_values_arrive,
        running::input_arrives_and_need_not_be_read,
        running::a_gibibyte_streams_in_constant_memory,
        running::a_signal_interrupts_the_wait,
        ending::escapees_outlive_a_process_group_kill,
        ending::an_exit_kills_stragglers,
        ending::a_stop_kills_the_tree,
        ending::a_timeout_kills_the_tree_while_nobody_reads,
        ending::dropping_a_process_kills_the_tree,
        ending::killing_the_supervisor_kills_the_tree_then_frees_the_lock,
        ending::sigterm_reaches_stopped_processes_in_other_sessions,
        ending::a_late_stop_keeps_the_real_exit_and_spares_the_next_step,
        ending::signalling_the_guardian_stops_the_step,
        ending::killing_the_guardian_loses_the_step,
        confining::a_refused_program_stops_the_step_before_it_can_go_on,
        confining::the_step_itself_must_be_among_its_programs,
        confining::a_program_replaced_between_steps_still_starts,
        confining::the_loader_and_files_in_memory_are_no_way_round,
        confining::hidden_files_can_be_neither_read_nor_changed,
        confining::ordinary_use_of_files_goes_on,
        confining::a_write_can_make_files_beside_a_hidden_folder,
        confining::a_step_can_signal_others_but_not_its_keepers,
        confining::a_helper_starts_only_beneath_its_program,
        confining::a_denied_program_is_stopped_where_any_may_start,
        confining::a_step_that_is_held_changes_files_only_where_it_may,
        confining::all_holds_for_an_ordinary_user_and_older_kernels,
        confining::still_older_kernels_start_nothing_confined,
        sandbox::the_self_test_names_the_mechanism,
        sandbox::walls::no_socket_outside_is_reached,
        sandbox::walls::loopback_is_its_own_and_the_gateway_is_live,
        sandbox::walls::the_hosts_files_and_environments_are_out_of_sight,
        sandbox::walls::mounts_are_read_only_and_four_folders_are_not,
        sandbox::walls::it_has_no_privilege_on_the_host,
        sandbox::walls::dangerous_system_calls_are_refused,
        sandbox::walls::an_allowlist_of_programs_applies_inside,
        sandbox::walls::what_cannot_start_says_why,
        sandbox::limits::processes_are_limited,
        sandbox::limits::memory_is_limited_in_sum,
        sandbox::limits::node_runs_with_its_threads_and_reservations,
        sandbox::limits::disk_is_limited_in_sum,
        sandbox::limits::output_is_limited,
        sandbox::limits::every_ending_kills_all_and_brings_the_work_back,
        sandbox::limits::a_killed_keeper_loses_the_sandbox,
        sandbox::limits::again_a_killed_nursery_is_replaced_and_takes_no_sandbox_with_it,
        sandbox::limits::init_cannot_be_slowed_though_others_can,
        sandbox::limits::time_is_limited,
        sandbox::limits::nothing_outlives_a_killed_supervisor,
        sandbox::work::changes_come_back,
        sandbox::work::only_folders_files_and_links_come_out,
        sandbox::work::a_folder_in_place_is_shared_and_a_port_is_served_from_outside,
        sandbox::work::the_hosts_own_links_and_changes_are_respected,
        sandbox::work::too_much_goes_neither_way,
        sandbox::again_under_bubblewrap,
        sandbox::again_with_no_mechanism_nothing_runs,
        host::uptime_agrees_with_the_kernel,
        host::the_account_name_agrees_with_id,
    ];
    // Only root can arrange a process that its own guardian may not signal, become another
    // user, or count on a user namespace.
    let root = rustix::process::geteuid().is_root();
    let as_root = trials![
        ending::an_unkillable_process_is_reported_once,
        sandbox::again_as_an_ordinary_user,
        sandbox::again_where_the_kernel_refuses_the_fix_is_named,
    ];
    trials.extend(as_root.into_iter().map(|test| test.with_kind("root").with_ignored_flag(!root)));

    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
