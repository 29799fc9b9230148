use certmdp::Outcomes;
use certmdp::analysis::{Episodes, Estimate, compare, priority, simulate};
use certmdp::examples::Scheduler;

use super::*;

const COSTS: &str = "
    253.8552530347 276.6387618978 299.1082138761 321.4037995064 343.2804421241 364.5116970798 385.2143819386
    289.6316882588 320.0892715529 349.9969414164 378.8847539351 405.4793710673 430.1261142737 453.4743329959
    343.0866882451 379.5951344934 414.7135962981 447.5335502160 477.6869798983 504.8519867555 530.1597926984
    409.7606549681 450.4196442633 488.7947084196 524.5375184368 557.2753881980 586.3218211928 613.1210241890
    485.9405811574 529.2609085707 570.0064530568 607.8181157389 642.2017962010 672.9076553477 700.9858049504
    569.4760158843 614.6415603970 656.9890285190 696.1518346654 731.9356349892 764.1955094765 793.4339946963
    660.2769169425 706.4813303710 749.7132890012 789.7966207794 826.6183112598 860.3722335176 890.5153688087";

const DROPS: [f64; 3] = [0.1994767642822934, 0.13666449868637895, 4.458404275936344];

fn build_scheduler() -> Mdp {
    Scheduler::default().build().unwrap()
}

#[test]
fn costs_and_the_switching_curve() {
    let mdp = build_scheduler();
    let solution = solve_to_1e_11(&mdp);
    assert_close(&solution.values, &parse_numbers(COSTS), 6e-11);
    assert_close(&solution.values[..1], &[253.85525303467386], 2e-11);
    let rows: Vec<_> = solution.policy.chunks(7).map(|row| format_policy(row, "PDI")).collect();
    assert_eq!(rows, ["IDDDDDD", "PPPPDDD", "PPPPDDD", "PPPPPDD", "PPPPPDD", "PPPPPDD", "PPPPPDD"]);

    let advantages = certmdp::advantages(&mdp, &solution.values, get_objective(&mdp)).unwrap();
    let margins: Vec<_> = advantages.into_iter().filter(|advantage| *advantage != 0.0).collect();
    assert_eq!(margins.len(), 127 - 49);
    assert_close(&[margins.into_iter().fold(f64::INFINITY, f64::min)], &[0.00342], 5e-6);
}

#[test]
fn value_iteration_to_the_published_threshold() {
    let mdp = build_scheduler();
    let solution = solve(&mdp, &settings_with_rule(Method::ValueIteration, StoppingRule::Residual, 1e-10));
    // Both figures depend on the order of summation.
    assert!(solution.iterations.abs_diff(2435) <= 1, "{}", solution.iterations);
    assert_close(&[solution.certificate.residual], &[9.851e-11], 3e-13);
    assert_close(&[solve_to_1e_11(&mdp).values[0] - solution.values[0]], &[9.84e-9], 3e-11);
}

#[test]
fn the_span_rule_halves_the_sweeps() {
    let count_sweeps =
        |rule| solve(&build_scheduler(), &settings_with_rule(Method::ValueIteration, rule, 1e-3)).iterations;
    assert_eq!([StoppingRule::PolicyLoss, StoppingRule::Span].map(count_sweeps), [1357, 647]);
}

#[test]
fn the_comparison_table() {
    let mdp = build_scheduler();
    let rules = [[0, 1, 2], [1, 0, 2]].map(|order| priority(&mdp, &order).unwrap());
    let policies = rules.each_ref().map(|rule| Policy::Deterministic(rule));
    let table =
        compare(&mdp, &policies, get_objective(&mdp), &[], Some(300), &tight_settings()).unwrap().assessments;
    let row = |entry: fn(&certmdp::analysis::Assessment) -> f64| table.iter().map(entry).collect::<Vec<_>>();
    assert_close(
        &row(|assessment| assessment.value),
        &[253.85525303467386, 256.87233734721116, 385.67477136075644],
        1e-9,
    );
    assert_close(&row(|assessment| assessment.smallest_gap), &[0.0, 3.017084, 131.819518], 5e-7);
    assert_close(&row(|assessment| assessment.largest_gap), &[0.0, 13.527727, 283.341196], 5e-7);
    assert_eq!(row(|assessment| assessment.differences.len() as f64), [0.0, 8.0, 22.0]);
    assert_close(&row(|assessment| assessment.period_totals.as_ref().unwrap()[3]), &DROPS, 1e-12);
    let present = row(|assessment| assessment.period_totals.as_ref().unwrap()[1] / 300.0);
    assert_close(&present, &[3.0412680792167266, 3.0850034849309793, 3.9948806593837083], 1e-12);

    let mut coordinates: Vec<_> =
        table[1].differences.iter().map(|difference| (difference.state / 7, difference.state % 7)).collect();
    coordinates.sort_unstable();
    assert_eq!(coordinates, [(1, 4), (1, 5), (2, 4), (2, 5), (3, 5), (4, 5), (5, 5), (6, 5)]);
    let loss = certmdp::evaluate(&mdp, policies[1], get_objective(&mdp), &tight_settings())
        .unwrap()
        .certificate
        .policy_loss_bound;
    assert!(loss >= 283.341196);
}

/// Of the mean drops in 2,000 episodes of 300 periods, from the recursion for their first two moments.
fn compute_standard_error(mdp: &Mdp, policy: &[i32]) -> f64 {
    let step = |later: Vec<(f64, f64)>, _| {
        let moments = |state: usize| {
            let (mut mean, mut square) = (0.0, 0.0);
            mdp.for_each_outcome(
                mdp.find_pair(state, policy[state] as usize).unwrap(),
                |next, p, amounts| {
                    mean += p * (amounts[3] + later[next].0);
                    square += p * (amounts[3] * (amounts[3] + 2.0 * later[next].0) + later[next].1);
                },
            );
            (mean, square)
        };
        (0..49).map(moments).collect()
    };
    let (mean, square) = (0..300).fold(vec![(0.0, 0.0); 49], step)[0];
    ((square - mean * mean) / 2000.0).sqrt()
}

#[test]
fn simulations_lie_within_their_standard_errors() {
    let mdp = build_scheduler();
    let policies = [
        solve_to_1e_11(&mdp).policy,
        priority(&mdp, &[0, 1, 2]).unwrap(),
        priority(&mdp, &[1, 0, 2]).unwrap(),
    ];
    let rules = policies.each_ref().map(|policy| Policy::Deterministic(policy).into());
    let episodes = Episodes { count: 2000, steps: Some(300), ..Episodes::default() };
    let samples = simulate(&mdp, &rules, &episodes, &Default::default()).unwrap();
    // The reference errors are for each period's expected drops. Drops that are drawn vary more.
    let averaged =
        mdp.with_outcomes(Outcomes { measures: vec![None; 4], ..mdp.unmerged_outcomes().unwrap() }).unwrap();
    for (k, (error, seconds)) in [(0.0143, 5.24), (0.0114, 5.31), (0.0741, 11.17)].into_iter().enumerate() {
        let (drops, totals) = (samples[k].estimates()[3], &samples[k].totals);
        assert_close(&[drops.mean], &[DROPS[k]], 3.0 * error);
        assert_close(&[compute_standard_error(&averaged, &policies[k])], &[error], 5e-5);
        let exact = compute_standard_error(&mdp, &policies[k]);
        assert_close(&[drops.standard_error], &[exact], 0.2 * exact);
        // The published seconds in the system are a sample of the same size, so both have an error.
        let sojourn_time = Estimate::of(
            totals[1].iter().zip(&totals[2]).map(|(present, done)| 0.1 * present / done.max(1.0)),
        );
        assert_close(&[sojourn_time.mean], &[seconds], 3.0 * 2f64.sqrt() * sojourn_time.standard_error);
    }
    let paired = samples[1].differences(&samples[0])[3];
    assert_close(&[paired.mean], &[DROPS[1] - DROPS[0]], 3.0 * paired.standard_error);
    assert!(paired.standard_error < 0.5 * 0.0143f64.hypot(0.0114));
}

#[test]
fn measured_rates_give_the_same_model() {
    let (defaults, hazard) = (Scheduler::default(), |probability: f64| -10.0 * (1.0 - probability).ln());
    let token = |efficiency: f64| 1.0 / (200.0 * hazard(defaults.decode) * efficiency);
    let times = format!("8:{},1:{},4:{}", token(0.9385319474356229), token(1.0), token(0.9578185148211975));
    let measured = Scheduler {
        arrivals_per_second: hazard(defaults.arrival).to_string().parse().unwrap(),
        prompt_tokens: 1000.0,
        prefill_speed: (1000.0 * hazard(defaults.prefill)).to_string().parse().unwrap(),
        output_tokens: 200.0,
        token_seconds: times.parse().unwrap(),
        ..defaults
    };
    assert_close(&solve_to_1e_11(&measured.build().unwrap()).values, &parse_numbers(COSTS), 1e-9);
    let error = Scheduler { arrival: 0.1, ..measured }.build().unwrap_err();
    assert_eq!(error.message, "arrival and arrivals_per_second set the same thing; keep one");
}
