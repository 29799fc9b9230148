//! The analyses honour `threads` and the progress callback. This is a single test in a binary of its own, as it
//! counts the threads of the process.
#![cfg(target_os = "linux")]

use std::ops::ControlFlow;
use std::sync::Arc;

use certmdp::analysis::{AnalysisError, Episodes, Refinement, compare, forecast, simulate, sweep_discounts};
use certmdp::{Error, Mdp, Objective, Policy, Settings, Stop, examples, with_thread_limit};

fn count_threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

/// Runs the analysis called `name`. A simulation or a forecast covers `periods` periods.
fn run_analysis(name: &str, mdp: &Mdp, periods: usize, settings: &Settings) -> Result<(), AnalysisError> {
    let (actions, start) = (vec![0; mdp.n_states()], [(0, 1.0)]);
    let policy = Policy::Deterministic(&actions);
    let episodes = Episodes { count: 2000, steps: Some(periods), start: start.into(), ..Episodes::default() };
    let refinement = Refinement { most_flips: 0, ..Refinement::default() };
    match name {
        "simulate" => simulate(mdp, &[policy.into()], &episodes, settings).map(drop),
        "forecast" => forecast(mdp, policy.into(), &start, periods, 1.0, false, settings).map(drop),
        "compare" => compare(mdp, &[policy], Objective::Discounted(0.3), &start, None, settings).map(drop),
        _ => sweep_discounts(mdp, &[0.1, 0.2], refinement, settings).map(drop),
    }
}

#[test]
fn analyses_honour_the_thread_limit_and_the_progress_callback() {
    let names = ["simulate", "forecast", "compare", "sweep"];
    let garnet = examples::find("garnet").unwrap();
    let mdp = with_thread_limit(Some(1), || garnet.build(&[("states", "20000")])).unwrap();
    let (thread_count, serial) = (count_threads(), Settings { threads: Some(1), ..Settings::default() });
    for name in names {
        run_analysis(name, &mdp, 20, &serial).unwrap();
        assert_eq!(count_threads(), thread_count, "{name} started a thread");
    }
    // The model is large enough to be solved in parallel where that is allowed.
    run_analysis("sweep", &mdp, 20, &Settings { threads: Some(2), ..Settings::default() }).unwrap();
    assert!(count_threads() > thread_count);

    let settings = Settings { progress: Some(Arc::new(|_| ControlFlow::Break(()))), ..Settings::default() };
    for name in names {
        let stop = match run_analysis(name, &mdp, 1_000_000, &settings) {
            Err(AnalysisError::Stopped(stop)) => stop,
            Err(AnalysisError::Solve(Error::NotConverged(solution))) => solution.stop,
            other => panic!("{name} returned {other:?}"),
        };
        assert_eq!(stop, Stop::Interrupted, "{name}");
    }
}
