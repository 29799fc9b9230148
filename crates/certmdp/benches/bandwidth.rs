//! Each kernel's bytes per second beside the machine's read bandwidth, and a large solve.
//!
//!     cargo bench -p certmdp --features kernels --bench bandwidth

use std::time::Instant;

use certmdp::kernels::{Kernels, create_memory_reader};
use certmdp::{Error, Matrix, Mdp, Objective, Options, Settings, examples, solve};
use rand::{RngExt, SeedableRng};

/// The best of seven runs: seconds, and bytes per second.
fn measure(mut run: impl FnMut() -> usize) -> (f64, f64) {
    let once = |_| {
        let start = Instant::now();
        let bytes = run();
        let seconds = start.elapsed().as_secs_f64();
        (seconds, bytes as f64 / seconds)
    };
    (0..7).map(once).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}

fn dense(n_states: usize, n_actions: usize) -> Result<Mdp, Error> {
    let mut random = rand_pcg::Pcg64::seed_from_u64(0);
    let rows: Vec<f64> = (0..n_states * n_actions * n_states).map(|_| random.random()).collect();
    let options = Options { normalize: true, ..Options::default() };
    Ok(Mdp::from_arrays(n_actions, Matrix::Dense(&rows), &rows[..n_states * n_actions], options)?)
}

fn main() -> Result<(), Error> {
    let (vector, portable) = (Settings::default(), Settings { portable: true, ..Settings::default() });
    let (_, bandwidth) = measure(create_memory_reader(1 << 30, &vector));
    let (_, alone) =
        measure(create_memory_reader(1 << 30, &Settings { threads: Some(1), ..Settings::default() }));
    println!("read bandwidth: {:.1} GB/s on all cores, {:.1} GB/s on one\n", bandwidth / 1e9, alone / 1e9);

    let garnet =
        examples::find("garnet")?.build(&[("states", "1000000"), ("actions", "5"), ("successors", "10")])?;
    let map = vec![".".repeat(1000); 1000].join("/").replacen('.', "G", 1);
    let grid = examples::find("rover")?.build(&[("map", &map)])?;
    println!("{:8}{:14}{:>8}{:>8}{:>8}{:>16}", "model", "kernel", "ms", "GB/s", "share", "portable GB/s");
    for (model, mdp) in [("garnet", &garnet), ("dense", &dense(4000, 4)?), ("grid", &grid)] {
        let (mut fast, mut plain) = (Kernels::new(mdp, &vector), Kernels::new(mdp, &portable));
        let backup: fn(&mut _) -> usize = Kernels::run_backup;
        for (name, kernel) in [
            ("backup", backup),
            ("policy sweep", Kernels::run_policy_sweep),
            ("Gauss-Seidel", Kernels::run_gauss_seidel),
        ] {
            let ((seconds, speed), (_, plain_speed)) =
                (measure(|| kernel(&mut fast)), measure(|| kernel(&mut plain)));
            let share = 100.0 * speed / bandwidth;
            println!(
                "{model:8}{name:14}{:8.1}{:8.1}{share:7.0}%{:16.1}",
                1e3 * seconds,
                speed / 1e9,
                plain_speed / 1e9
            );
        }
    }

    let solution = solve(&garnet, Objective::Discounted(0.99), &vector)?;
    let bytes = solution.work.rows_read as usize * (garnet.bytes() / garnet.n_rows());
    let (seconds, speed) =
        measure(|| solve(&garnet, Objective::Discounted(0.99), &vector).map_or(0, |_| bytes));
    println!(
        "\ngarnet at discount 0.99: {seconds:.2} s, error at most {:.1e}; {} rows read, worth {:.1} GB/s or {:.0}% of the bandwidth",
        solution.certificate.error_bound,
        solution.work.rows_read,
        speed / 1e9,
        100.0 * speed / bandwidth
    );
    Ok(())
}
