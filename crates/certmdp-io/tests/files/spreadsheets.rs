//! Tables as spreadsheets and data frame libraries save them.

use crate::{DRONE, HEADER, assert_contains_all, read_csv_rows, read_error_message, read_model};

#[test]
fn every_way_of_saving_the_drone_gives_the_same_model() {
    let drone = DRONE.replace('\r', "");
    let each_line = |change: fn(usize, &str) -> String| -> String {
        drone.lines().enumerate().map(|(k, line)| change(k, line) + "\n").collect()
    };
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut variants: Vec<Vec<u8>> = [
        drone.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", drone.replace(',', ";")),
        drone.replace("0.6", "\"0,6\"").replace("0.4", "40 %").replace("0.8", "4/5").replace("-6", "($6.00)"),
        drone.replace('\n', "\r"),
        format!("\u{feff}{}", drone.replace('\n', "\r\n\r\n")),
        format!("discount: 0.9\nDrone, by state; draft\n\n{drone},,,,\n"),
        drone.replace(HEADER, "STATE,Action,Next State,Prob,Reward\n").replace(',', "\u{a0}, "),
        format!("# {}", drone.trim_end()),
        each_line(|_, line| line.split(',').rev().collect::<Vec<_>>().join(",") + ",,"),
        each_line(|_, line| format!("\"{}\"", line.replace(',', "\", \""))),
        each_line(|k, line| if k == 0 { format!(",{line}") } else { format!("{k},{line}") }),
    ]
    .map(String::into_bytes)
    .into();
    variants.push(utf16(&drone.replace(',', "\t")));
    variants.push([b"Caf\xe9\n", drone.as_bytes()].concat());
    for variant in variants {
        assert_eq!(read_csv_rows(&variant), read_csv_rows(DRONE), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn r_missing_values_and_decomposed_accents_are_read() {
    assert_eq!(
        read_csv_rows(format!("{HEADER}NA,NA,end,1,2\nend,NA,NA,NA,NA\n")),
        "NA,NA,end,1,2\nend,,,,\n"
    );
    assert_eq!(
        read_csv_rows(format!("{HEADER}caf\u{e9},x,cafe\u{301},1,2\n")),
        "caf\u{e9},x,caf\u{e9},1,2\n"
    );
}

/// A table whose first reward is `reward`, and whose last is `other`.
fn format_table(separator: &str, reward: &str, other: &str) -> String {
    format!("{HEADER}a,x,a,1,@\na,y,a,1,#\n").replace(',', separator).replace('@', reward).replace('#', other)
}

#[test]
fn the_decimal_mark_is_inferred_from_other_numbers() {
    for (separator, reward, other, expected) in [
        (";", "1,250", "0,5", 1.25),
        (";", "1.250", "0,5", 1250.0),
        (";", "1.250", "0.5", 1.25),
        (";", "-1.250,5 €", "1", -1250.5),
        (";", "1\u{202f}250", "1", 1250.0),
        (";", "1,5E-3", "1", 0.0015),
        (";", "0,125", "1", 0.125),
        (",", "1.250", "1", 1.25),
        (",", "\"1,250\"", "0.5", 1250.0),
        (",", "\"1,250,000\"", "1", 1.25e6),
        (",", "\u{2212}33.3%", "1", -0.333),
        (",", "6-", "1", -6.0),
        (",", "１２．５", "1", 12.5),
        (",", "1/3", "1", 1.0 / 3.0),
    ] {
        assert_eq!(read_model(format_table(separator, reward, other)).mdp.reward(0), expected, "{reward}");
    }
    assert_contains_all(&read_model(format_table(";", "1.250", "0,5")).notes[0], &["1.250 was read as 1250"]);
}

#[test]
fn ambiguous_numbers_are_rejected() {
    for reward in ["1,250", "1.250"] {
        assert_contains_all(
            &read_error_message(format_table(";", reward, "1")),
            &["line 2", "ambiguous", "or 1250"],
        );
    }
    for reward in ["1 1/2", "1/0", "1,2,3", "12 34", "--1", "1.2.3,4", ".", "%", "e5", "1,250,5"] {
        assert_contains_all(&read_error_message(format_table(";", reward, "1")), &["line 2", "not a number"]);
    }
    assert_contains_all(&read_error_message(format_table(";", "01-Mar", "1")), &["date"]);
    let far_apart =
        format_table("\t", "1.250", "1") + &"a\ty\ta\t0\t1\n".repeat(10_000) + "a\tz\ta\t1\t0,5\n";
    assert_contains_all(&read_error_message(far_apart), &["line 10004", "may be a thousands separator"]);
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    for line_ending in ["\n", "\r\n", "\r"] {
        let text = format!("Title\n\n{HEADER}\na,x,a,1,1\n\n\na,y,a,one,1\n").replace('\n', line_ending);
        assert_contains_all(&read_error_message(text), &["line 8: "]);
    }
    assert_contains_all(
        &read_error_message(format!("{HEADER}a,\"x\r\ny\",a,1,1\r\na,y,a,one,1")),
        &["line 4: "],
    );
}

#[test]
fn files_of_other_kinds_are_rejected_by_name() {
    let open_quote = "state,action,next_state,probability,reward,remark\na,x,a,1,1,\"about\na,y,a,1,2,\n";
    assert_contains_all(&read_error_message(open_quote), &["line 2", "never closed"]);
    assert_contains_all(
        &read_error_message([HEADER.as_bytes(), b"caf\xe9,x,caf\xe9,1,1\n"].concat()),
        &["line 2", "UTF-8"],
    );
    assert_contains_all(&read_error_message(HEADER.to_owned() + &"x".repeat(2 << 20)), &["line 2", "limit"]);
    assert_contains_all(&read_error_message(HEADER.to_owned() + &",".repeat(20_000)), &["line 2", "limit"]);
    for (text, part) in [
        (&b"PK\x03\x04..."[..], "cannot be unpacked"),
        (b"\x1f\x8b\x08", "cannot be unpacked"),
        (b"\xd0\xcf\x11\xe0", "workbook"),
        (b"ARROW1\0\0", "from_table"),
        (b"s\0t\0a\0", "UTF-16"),
        (b" \n", "empty"),
        (b"<?xml version=\"1.0\"?>", "XML"),
        (b"High,deliver,High,1,10\n", "no header"),
    ] {
        assert_contains_all(&read_error_message(text), &[part]);
    }
}

#[test]
fn a_number_split_across_columns_is_rejected() {
    let table = |rows: &str| format!("{},energy\n{rows}", HEADER.trim_end());
    for rows in [
        "a,x,a,1,1,500\na,y,a,1,2\n",
        "a,x,a,1,1,500,\na,y,a,1,2,\n",
        "a,x,a,1,1,500,\n",
        "a,x,a,1,2,5,\na,y,a,1,2,7\n",
        "a,x,a,1,-12,000\na,y,a,1,2,7\n",
        "a,x,a,1,1,500\na,y,a,1,2,by hand\n",
    ] {
        assert_contains_all(&read_error_message(table(rows)), &["line 2", "its comma has split"]);
    }
    for rows in
        ["a,x,a,1,1,500\na,y,a,1,2,300\n", "a,x,a,1,1, 500\na,y,a,1,2\n", "a,x,a,1,1,5,\na,y,a,1,2,3,\n"]
    {
        let loaded = read_model(table(rows));
        assert_eq!((loaded.mdp.reward(0), loaded.notes.len()), (1.0, 0), "{rows}");
    }
    assert_contains_all(
        &read_model(table("a,x,a,1,1,500\na,y,a,1,2,\n")).notes[0],
        &["1,500 in line 2 was read as two cells"],
    );
}

#[test]
fn rows_that_begin_with_a_hash_are_comments() {
    let commented = read_model(format!("{HEADER}# from the survey, 2026\na,x,a,1,1\n#a,y,a,1,2\n"));
    assert_eq!(commented.mdp.n_pairs(), 1);
    assert_contains_all(&commented.notes[0], &["ignored: 1, the first in line 4"]);
    assert_eq!(read_csv_rows(format!("{HEADER}'#1',x,#2,1,1\n\"#2\"\n")), "'#1',x,'#2',1,1\n'#2',,,,\n");
    for rows in ["#1,x,#1,1,1\n", "a,x,#1,1,1\n#1,x,a,1,1\n"] {
        assert_contains_all(&read_error_message(format!("{HEADER}{rows}")), &["as '#1'"]);
    }
    assert_contains_all(
        &read_error_message(format!("{HEADER}a,x,a,1,1\n#REF!,y,a,1,2\n")),
        &["line 3", "formula"],
    );
    assert_contains_all(
        &read_error_message("action,state,next_state,probability,cost\nx,a,a,1,1\n#2,a,a,1,0\n"),
        &["line 3", "a comment or data"],
    );
}
