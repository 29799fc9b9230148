use crate::TestDirectory;

#[test]
fn page_is_written_to_file_or_stdout() {
    let directory = TestDirectory::new().with_file("today.csv", "state,action\nHigh,deliver\nLow,deliver\n");
    let line = "report drone.csv --discount 0.9 --policy today.csv --start High=50 --periods 2 --title Fleet";
    directory.run(&format!("{line} -o page.html"), 0);
    let page = directory.read_file("page.html");
    assert_eq!(page, directory.run(line, 0).stdout);
    for phrase in ["<h1>Fleet</h1>", "Gain over “today.csv”", ">94.709<", "50 units over 2 periods", ">800<"]
    {
        assert!(page.contains(phrase), "{phrase}");
    }
}

#[test]
fn options_select_and_configure_sections() {
    let line = "report --example drone --sections discount,convergence --discounts 0.25,0.75 --sweeps 3";
    let page = TestDirectory::new().run(line, 0).stdout;
    assert_eq!(page.matches("<section").count(), 2);
    assert!(page.contains("Discount 0.25:") && page.contains("the first 3 sweeps"));
    assert!(
        TestDirectory::new()
            .run("report --example drone --temperature 2", 0)
            .stdout
            .contains("temperature 2")
    );
}

#[test]
fn unconverged_solve_still_writes_page() {
    let directory = TestDirectory::new();
    let result = directory.run("report --example drone --max-iterations 0 -o page.html", 3);
    assert!(
        result.stderr.contains("not converged") && directory.read_file("page.html").contains("Not converged")
    );
}

#[test]
fn bad_input_writes_nothing() {
    let directory = TestDirectory::new();
    for (options, message) in [
        ("-o drone.csv", "this is an input"),
        ("-o page.json", "end the name in .html"),
        ("--periods 0 -o page.html", "periods, not 0"),
        ("--discounts 0.5,2 -o page.html", "from 0 to 1"),
        ("--sections graphs -o page.html", "possible values"),
    ] {
        let error = directory.run(&format!("report drone.csv --discount 0.9 {options}"), 2).stderr;
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(directory.count_files(), 1);
}
