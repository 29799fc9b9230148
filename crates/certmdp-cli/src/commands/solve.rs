mod distributed;

use certmdp::Request;
use certmdp_io::Identity;
use clap::Args;

use super::solution_output::{SolutionOutputArgs, solve_best_effort};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::options::{
    AlgorithmArgs, CheckpointArgs, ConstraintArgs, CriterionArgs, HorizonArgs, ModelSourceArgs, SolverArgs,
    parse_positive,
};

/// Find the optimal values and policy, with proven bounds
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Solve {
    #[command(flatten)]
    source: ModelSourceArgs,
    #[command(flatten)]
    criterion: CriterionArgs,
    /// Solve the soft Bellman equation, whose policy is a logit at this temperature
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive, help_heading = "Objective")]
    temperature: Option<f64>,
    #[command(flatten)]
    horizon: HorizonArgs,
    #[command(flatten)]
    constraints: ConstraintArgs,
    #[command(flatten)]
    output: SolutionOutputArgs,
    /// Also give each state's optimal actions: all that the bounds cannot rule out
    #[arg(long, help_heading = "Output")]
    ties: bool,
    #[command(flatten)]
    algorithm: AlgorithmArgs,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    checkpoint: CheckpointArgs,
}

impl Solve {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let mut settings = self.algorithm.build_settings(self.solver.build_settings(monitor));
        settings.validate()?;
        let inputs = self.source.files().chain(self.algorithm.files()).chain(self.solver.file());
        self.output.validate(inputs.chain(self.horizon.files()).chain(self.checkpoint.file()))?;
        self.checkpoint.validate_path()?;
        let mdp = self.criterion.load_model(&self.source, monitor)?;
        let mut request = Request {
            temperature: self.temperature,
            first_stage_only: self.output.first_stage_only,
            ..self.criterion.build_request(&mdp, &self.source)
        };
        self.constraints.add_to(&mut request, &mdp)?;
        self.horizon.add_to(&mut request, &mdp, &self.source, monitor)?;
        let problem = request.resolve(&mdp)?;
        let mdp = problem.mdp();
        if self.checkpoint.file().is_some() {
            problem.validate_checkpointing()?;
        }
        self.algorithm.load_into(&mut settings, mdp, monitor)?;
        self.solver.load_into(&mut settings, mdp, monitor)?;
        self.checkpoint.attach(&mut settings, || Identity::of(mdp, problem.objective), monitor)?;

        let (solution, elapsed) = solve_best_effort("Solving", monitor, || problem.solve(&settings))?;
        let report = self.output.build_report(mdp, problem.as_horizon(), &solution, self.ties)?;
        self.output.write_results(&report, elapsed, monitor)
    }
}
