//! Reads Linux's resource limits and cgroup memory limits. A missing file means no limit.
//!
//! `sysinfo` is not enough for cgroups: it ignores swap limits, and either counts the page cache as used or leaves
//! out shared memory and the usage of sibling groups.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use procfs_core::process::{Limit, LimitValue, Limits, MountInfos, Status};
use procfs_core::{FromRead, ProcessCGroups};

/// The bytes that the process can still map under `RLIMIT_AS` and `RLIMIT_DATA`, if either is set.
pub(super) fn read_address_space_headroom(process_directory: &Path) -> Option<u64> {
    let limits = Limits::from_file(process_directory.join("limits")).ok()?;
    let status = Status::from_file(process_directory.join("status")).ok()?;
    let compute_headroom = |limit: Limit, used_kibibytes: Option<u64>| match limit.soft_limit {
        LimitValue::Value(limit_bytes) => Some(limit_bytes.saturating_sub(1024 * used_kibibytes?)),
        LimitValue::Unlimited => None,
    };
    let address_space = compute_headroom(limits.max_address_space, status.vmsize);
    address_space.into_iter().chain(compute_headroom(limits.max_data_size, status.vmdata)).min()
}

/// The part of the system's free memory and swap that the process's cgroup and all its ancestors allow.
pub(super) fn read_cgroup_headroom(
    process_directory: &Path,
    mut memory_bytes: u64,
    mut swap_bytes: u64,
) -> u64 {
    let mut combined_bytes = u64::MAX;
    for directory in find_cgroup_directories(process_directory).unwrap_or_default() {
        let read_number = |name: &str| read_to_string(directory.join(name)).ok()?.trim().parse::<u64>().ok();
        let statistics = read_to_string(directory.join("memory.stat")).unwrap_or_default();
        let get_statistic = |key: &str| {
            statistics.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse::<u64>().ok())
        };
        // A group's usage includes its descendants'. The kernel reclaims the page cache, but not shared memory.
        let compute_headroom = |limit: Option<u64>, usage_file: &str, reclaimable_keys: &[&str]| {
            let reclaimable_bytes = reclaimable_keys.iter().filter_map(|key| get_statistic(key)).sum();
            let used_bytes = read_number(usage_file).unwrap_or(0).saturating_sub(reclaimable_bytes);
            limit.map_or(u64::MAX, |limit| limit.saturating_sub(used_bytes))
        };
        let reclaimable_keys = ["active_file", "inactive_file", "slab_reclaimable"];
        memory_bytes = memory_bytes.min(compute_headroom(
            read_number("memory.max"),
            "memory.current",
            &reclaimable_keys,
        ));
        swap_bytes =
            swap_bytes.min(compute_headroom(read_number("memory.swap.max"), "memory.swap.current", &[]));

        // Version 1 limits the sum of memory and swap, and reports the limits of ancestors that a container hides.
        let reclaimable_keys = ["total_active_file", "total_inactive_file"];
        let limit =
            get_statistic("hierarchical_memory_limit").or_else(|| read_number("memory.limit_in_bytes"));
        memory_bytes = memory_bytes.min(compute_headroom(limit, "memory.usage_in_bytes", &reclaimable_keys));
        let limit =
            get_statistic("hierarchical_memsw_limit").or_else(|| read_number("memory.memsw.limit_in_bytes"));
        combined_bytes =
            combined_bytes.min(compute_headroom(limit, "memory.memsw.usage_in_bytes", &reclaimable_keys));
    }
    combined_bytes.min(memory_bytes.saturating_add(swap_bytes))
}

/// The directories of the process's memory cgroup and of its visible ancestors.
fn find_cgroup_directories(process_directory: &Path) -> Option<Vec<PathBuf>> {
    let groups = ProcessCGroups::from_file(process_directory.join("cgroup")).ok()?.0;
    let version_1_group = groups.iter().find(|group| group.controllers.iter().any(|name| name == "memory"));
    let group = version_1_group.or_else(|| groups.iter().find(|group| group.hierarchy == 0))?;
    let mounts = MountInfos::from_file(process_directory.join("mountinfo")).ok()?;
    mounts.into_iter().find_map(|mount| {
        let has_memory_controller = match version_1_group {
            Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key("memory"),
            None => mount.fs_type == "cgroup2",
        };
        let relative_path = Path::new(&group.pathname).strip_prefix(&mount.root).ok()?;
        has_memory_controller
            .then(|| relative_path.ancestors().map(|path| mount.mount_point.join(path)).collect())
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Writes mock files, and returns the headroom of a process in `job/step` with 60 bytes of memory and 32 of swap.
    fn read_mock_headroom(version: u8, mount_root: &str, files: &[(&str, &str)]) -> u64 {
        let directory = tempfile::tempdir().unwrap();
        let (groups, filesystem) = match version {
            1 => ("4:memory:/job/step\n0::/\n", "cgroup cgroup rw,memory"),
            _ => ("0::/job/step\n", "cgroup2 cgroup2 rw"),
        };
        let mount = format!("30 20 0:26 {mount_root} {} rw - {filesystem}\n", directory.path().display());
        for (name, content) in [("cgroup", groups), ("mountinfo", &mount)].iter().chain(files) {
            let path = directory.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        read_cgroup_headroom(directory.path(), 60, 32)
    }

    #[test]
    fn cgroup_version_2_limits_apply() {
        let limited =
            [("job/memory.max", "10\n"), ("job/step/memory.max", "max\n"), ("job/memory.swap.max", "0\n")];
        let usage = ("job/memory.current", "7\n");
        for (files, expected) in [
            (&[][..], 10),
            (&[usage, ("job/step/memory.current", "0\n")], 3),
            (&[usage, ("job/memory.stat", "anon 0\nfile 7\nshmem 7\nactive_file 0\n")], 3),
            (&[usage, ("job/memory.stat", "anon 1\nfile 6\nactive_file 2\ninactive_file 4\n")], 9),
            (&[("job/step/memory.max", "4\n")], 4),
            (&[("job/memory.swap.max", "5\n"), ("job/memory.swap.current", "2\n")], 13),
            (&[("job/memory.swap.max", "max\n")], 42),
        ] {
            assert_eq!(read_mock_headroom(2, "/", &[&limited, files].concat()), expected, "{files:?}");
        }
        assert_eq!(read_mock_headroom(2, "/", &[]), 92);
    }

    #[test]
    fn cgroup_version_1_limits_apply() {
        let mut files = vec![
            ("job/memory.limit_in_bytes", "10\n"),
            ("job/memory.usage_in_bytes", "7\n"),
            ("job/memory.stat", "total_inactive_file 2\n"),
        ];
        assert_eq!(read_mock_headroom(1, "/", &files), 37);
        files.extend([
            ("job/memory.memsw.limit_in_bytes", "12\n"),
            ("job/memory.memsw.usage_in_bytes", "8\n"),
        ]);
        assert_eq!(read_mock_headroom(1, "/", &files), 6);
        let hidden_ancestor =
            [("memory.stat", "hierarchical_memory_limit 10\nhierarchical_memsw_limit 11\n")];
        assert_eq!(read_mock_headroom(1, "/job/step", &hidden_ancestor), 11);
    }
}
