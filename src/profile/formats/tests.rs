//! Every format, as its tool writes it and as people mangle it.

use proptest::prelude::*;

use super::*;
use crate::memory::MemoryKind;
use crate::profile::observed::{DeviceMapping, Fault, HostCall, Program, Site};
use crate::profile::timeline::EventKind::{Kernel, Other, Read, Write};
use crate::profile::timeline::tests::{events, stratix_events};

fn parse_with(text: impl AsRef<[u8]>, hints: Hints) -> Result<Vec<Event>, String> {
    Ok(observe_with(text, hints)?.events().copied().collect())
}

fn observe_with(text: impl AsRef<[u8]>, hints: Hints) -> Result<Observed, String> {
    let observed = Source::new(text.as_ref()).and_then(|source| read(source, hints));
    observed.map_err(|error| error.to_string())
}

/// Each row of the totals, as `kind name count bytes`.
#[track_caller]
fn totals(text: &str) -> Vec<String> {
    let row = |it: &CallTotal| format!("{} {} {} {}", it.kind.name(), it.name, it.count, it.bytes);
    observe_with(text, Hints::default()).unwrap().calls.iter().map(row).collect()
}

fn parse(text: impl AsRef<[u8]>) -> Result<Vec<Event>, String> {
    parse_with(text, Hints::default())
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let error = parse(text).expect_err(text);
    assert!(error.contains(cause), "{text}\ngave: {error}");
}

const CHROME: &str = r#"[
{"ph":"M","name":"process_name","pid":7,"tid":0,"args":{"name":"demo"}},
{"ph":"X","pid":7,"tid":7,"name":"clEnqueueWriteBuffer( blocking )","ts":90.000,"dur":520.000,"args":{"id":0}},
{"ph":"X","pid":7,"tid":1.1,"name":"clEnqueueWriteBuffer","ts":100.000,"dur":500.000,"args":{"id":0}},
{"ph":"X","pid":7,"tid":2.1,"name":"divide","ts":650.500,"dur":300.000,"args":{"id":1}},
"#;

#[test]
fn a_chrome_trace_reads_the_same_however_it_ends() {
    let mut expected = events(&[(Write, 100_000, 600_000), (Kernel, 650_500, 950_500)]);
    (expected[0].queue, expected[0].call_ns, expected[1].queue) = (Some(0), Some(520_000), Some(1));
    let whole = format!("{}]", CHROME.trim_end().trim_end_matches(','));
    let value: serde_json::Value = serde_json::from_str(&whole).unwrap();
    for text in [
        CHROME.to_owned(),
        format!("{CHROME}]"),
        format!("{CHROME}{{\"ph\":\"X\",\"pid\":7,\"ti"),
        format!("My trace\n```json\n{CHROME}```"),
        format!("{{\"traceEvents\":{whole},\"metadata\":{{}}}}"),
        format!("{value:#}"),
        format!("{value}"),
        CHROME.to_uppercase(),
        format!("\u{feff}{}", CHROME.replace('\n', "\r\n")),
    ] {
        assert_eq!(parse(&text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn each_form_of_tid_gives_its_queue() {
    let queues = |rows: &[(&str, &str)]| -> Vec<_> {
        let object = |(tid, name): &(_, _)| {
            format!(r#"{{"ph":"X","tid":{tid},"name":"{name}","ts":1,"dur":2}},"#)
        };
        let text: String = rows.iter().map(object).collect();
        parse(text).unwrap().iter().map(|event| event.queue).collect()
    };
    let old = [("-2", "a"), ("-94558231203840", "b"), ("9", "clFinish"), ("-2", "c")];
    assert_eq!(queues(&old), [Some(0), Some(1), Some(0)]);
    assert_eq!(queues(&[("\"a\"", "a"), ("\"a\"", "a (Queued)")]), [None]);
    let stages = [
        ("14.1", "a (Queued)"),
        ("14.1", "a (Submitted)"),
        ("14.1", "a (Execution)"),
        ("15.10", "a (Execution)"),
        ("16.1", "a (Execution)"),
    ];
    assert_eq!(queues(&stages), [Some(0), Some(1), Some(0)]);
}

#[test]
fn an_intercepted_kernel_may_have_any_name() {
    for (name, kind) in [
        ("write_back GWS[ 1024 ]", Kernel),
        ("clEnqueueReadBuffer( 4096 bytes )", Read),
        ("clEnqueueWriteBufferRect", Write),
        ("clEnqueueMapBuffer( RW; 4096 bytes )", Other),
        ("clEnqueueMemcpyINTEL( D2H )", Read),
        ("clEnqueueMemcpyINTEL( MtoD; 4096 bytes )", Write),
        ("clEnqueueMemcpyINTEL( DtoM )", Read),
        ("clEnqueueMemcpyINTEL( MtoH )", Other),
        ("clEnqueueAcquireGLObjects", Other),
    ] {
        assert_eq!(kind::of_intercepted(name), kind, "{name}");
    }
}

#[test]
fn refuses_a_chrome_trace_that_cannot_be() {
    assert_refused(&CHROME.replace("1.1", "7").replace("2.1", "7"), "cliloader -cdt");
    assert_refused(&CHROME.replace("300.000", "-3"), "line 5: the time \"-3\" is negative");
    assert_refused(&CHROME.replace(",\"dur\":300.000", ""), "line 5: the command has no dur");
    assert_refused(&CHROME.replace("100.000", "1oo"), "line 4: damaged JSON");
    assert_refused(&CHROME.replace("300.000", "18446744073709551.6"), "line 5: the command runs");
    assert_refused(&CHROME.repeat(2), "line 6: a second trace");
}

const LOG: &str = "CLIntercept is loading...\nstart end\nDevice Timeline for divide (enqueue 1) = \
    18446744073709001000 ns (queued), 18446744073709001200 ns (submit), \
    18446744073709001501 ns (start), 18446744073709009503 ns (end)\n\
    Device Timeline for clEnqueueMarker (enqueue 2) = 0 ns (queued), 0 ns (submit), \
    0 ns (start), 0 ns (end)\n";

#[test]
fn a_log_keeps_every_digit_of_the_clock() {
    let expected = events(&[(Kernel, 18446744073709001501, 18446744073709009503)]);
    assert_eq!(parse(LOG.replace(' ', "\u{a0}")).as_ref(), Ok(&expected));
    assert_eq!(parse(LOG), Ok(expected));
    assert_refused(&LOG.replace("09503", "00503"), "line 3: the command ends at");
    assert_refused(&LOG.replace("(end)", ""), "line 3: the command has no end");
    assert_refused("Device Time for divide (enqueue 1) = 200 ns", "TimelineLogging=1");
}

const FORUM: &str = "\
    1. Write the first buffer, then run the kernel\n\n\
    2. Read 2 buffers back, and note the start and end\n\n\
    \x20   Start[ns] End[ns] Duration[ns] Transfer rate [GB/s]\n\n\
    \x20   1. Write: 0 4000 4000 1.25\n\n\
    \x20   1. Kernel: 4100 9100 5000 1\n\n\
    \x20   1. Read: 13300 15300 2000 2.5\n\n\
    Write: 500 MB\nDuration = End - Start\n\
    \x20   2. Write: 9200 13200 4000 1.25\n\n\
    I use 2 queues and SDK 16.1\nTotal: 0 15300\n";

#[test]
fn a_forum_post_gives_its_rows_and_no_prose() {
    let rows = [(Write, 0, 4000), (Kernel, 4100, 9100), (Read, 13300, 15300), (Write, 9200, 13200)];
    for text in [
        FORUM.to_owned(),
        FORUM.to_uppercase(),
        FORUM.replace(' ', "\t"),
        FORUM.replace(' ', "\u{a0}"),
        FORUM.replace('\n', "\r"),
        FORUM.replace("    ", "> "),
        FORUM.replace(": ", ":"),
        FORUM.replace("5000 1", "5000"),
        FORUM
            .replace("Start[", "[CODE]Start[")
            .replace("13200 4000 1.25", "13200 4000 1.25[/CODE]"),
        format!("{FORUM}edited Mar 3 2017\nPosted March 3, 2017\nQuartus 16.0 211\nSize: 16 16"),
        format!("{FORUM}Average: 6650 10400 3750"),
        FORUM.replace("Read:", "\x1b[1;32mRead\x1b[0m:"),
    ] {
        assert_eq!(parse(&text), Ok(events(&rows)), "{text}");
    }
}

#[test]
fn every_spelling_of_a_table_means_the_same() {
    for text in [
        "command,start_ns,end_ns\nwrite,0,1234500\nread,1300000,2000000",
        "sep=;\nEnd (ms);Start (ms);Type;\n1,2345;0;WRITE;\n2;1,3;Read;\n;;;",
        "name,kind,StartTimeUs,durationUs\nin,H2D,0,\"1,234.5\"\nout,D2H,\"1,300\",700",
        "op;start [\u{b5}s];end [\u{b5}s]\nW1;0;1.234,5\nR1;1.300;2.000",
        "| command | start, ns | end, ns |\n|---|---|---|\n| write 1 | 0 | 1,234,500 |\n\
         | read 1 | 1,300,000 | 2,000,000 |",
        "command start, ns end, ns\nwrite 1 0 1234500\nread 1 1300000 2000000",
        "Step   Start time (ns)   End time (ns)\nwrite   0   1 234 500\nread   1 300 000   2 000 000",
        "Start[ns] End[ns]\n1. Write: 0 1\u{202f}234\u{202f}500\n1. Read: 1'300'000 2.000.000",
        "Start[ns];End[ns]\n1. Write:;0;1234500\n1. Read:;1300000;2000000",
        "Peak rate [GB/s] End[s] Start[s]\nWrite: 2 1.2345e-3 0\nRead: 3 0.002 0.0013",
        "Size Rate Start[us] End[us]\nWrite 8 2 0 1234.5\nRead 8 3 1300 2000",
        "start end\nwrite 0 1234.5 us\nread 1.3ms 2 ms",
        "what,start,end\n,ms,us\nwrite 5\" disk,0,1234.5\nread,1.3,2000",
        "\tevent\tnote\tstart_ns\tend\n0\twrite\t\t0\t1234500\n1\tread\tlast one\t1300000\t2000000",
        "  command start_ns end_ns\n0 write 0 1234500\n1 read 1300000 2000000",
        "type,CL_PROFILING_COMMAND_START (ns),CL_PROFILING_COMMAND_END (ns)\n\
         CL_COMMAND_WRITE_BUFFER,0,1234500\ntype,start_ns,end_ns\nclEnqueueReadBuffer,1300000,2e6",
    ] {
        let expected = events(&[(Write, 0, 1_234_500), (Read, 1_300_000, 2_000_000)]);
        assert_eq!(parse(text), Ok(expected), "{text}");
    }
}

#[test]
fn a_name_is_a_transfer_only_by_a_whole_word() {
    for names in [
        ["write", "read_filter", "read"],
        ["upload", "mapreduce", "ReadBack"],
        ["Buffer write", "sender", "Buffer read"],
        ["write_weights", "copy_rows", "read_scores"],
        ["write matrix A", "vector add", "READBUFFER"],
    ] {
        let [write, kernel, read] = names;
        let text = format!("command start_ns end_ns\n{write} 0 10\n{read} 20 30\n{kernel} 10 20");
        let expected = events(&[(Write, 0, 10), (Read, 20, 30), (Kernel, 10, 20)]);
        assert_eq!(parse(&text), Ok(expected), "{names:?}");
    }
}

#[test]
fn what_a_table_leaves_open_is_asked_for() {
    let text = "command;start;end\nwrite;1.500;2.250";
    assert_refused(text, "line 2: the unit of the time \"1.500\" is ambiguous");
    let mut hints = Hints { unit: Some(Unit::Us), decimal_mark: None };
    assert!(parse_with(text, hints).unwrap_err().contains("line 2: \"1.500\" is ambiguous"));
    hints.decimal_mark = Some(Mark::Point);
    assert_eq!(parse_with(text, hints), Ok(events(&[(Write, 1500, 2250)])));
    hints.decimal_mark = Some(Mark::Comma);
    assert_eq!(parse_with(text, hints), Ok(events(&[(Write, 1_500_000, 2_250_000)])));
}

#[test]
fn a_bad_row_is_refused_and_never_dropped() {
    for (row, cause) in [
        ("read,9,5", "the command ends at 5 ns, before it starts at 9 ns"),
        ("read,-1,5", "the time \"-1\" is negative"),
        ("read,NaN,n/a", "\"NaN\" is not a time"),
        ("divide,1,inf", "\"inf\" is not a time"),
        ("\"read\nback\",1,2", "a quoted cell is not closed"),
        ("read,1", "the command has no end"),
        (",1,2", "the command has no name"),
        ("read,1,000,2,000", "the row's 5 cells do not match"),
        ("read,1,99999999999999999999", "the time \"99999999999999999999\" does not fit"),
        ("read,1,1700000000000000000", "the command runs from 1 ns"),
    ] {
        let text = format!("command,start_ns,end_ns\nwrite,0,1\n{row}");
        assert_refused(&text, &format!("line 3: {cause}"));
    }
    for (row, cause) in [
        ("9200 oops 4000 1.25", "\"oops\" is not a time"),
        ("9200", "the command has no end"),
        ("n/a n/a", "\"n/a\" is not a time"),
        ("9 200 13 200 4 000 1.25", "the row's 8 cells do not match"),
        ("9200 13200 40 1.25", "the duration is 40 ns, but end minus start is 4000 ns"),
    ] {
        assert_refused(&FORUM.replace("9200 13200 4000 1.25", row), &format!("line 15: {cause}"));
    }
}

#[test]
fn refuses_what_is_no_trace() {
    assert_refused("\u{feff} \r\n", "it is empty");
    assert_refused("\x7fELF\n\0\0", "line 2: a NUL byte");
    assert_refused("Dear all,\nit is slow.", "it holds no commands");
    assert_refused("Title\ncommand,start_ns,end_ns\n", "line 2: this table has a heading, but no");
    assert_refused("op,start_ns,begin_ns,end_ns\nread,1,2,3", "two columns for the start");
    assert_refused("op,start_ns,end [cycles]\nread,1,2", "line 2: the unit of the time \"2\"");
    assert_refused(&FORUM.repeat(2), "line 25: a second trace or table");
    assert_refused(&"x".repeat(300_000), "line 1: it is over 256 KiB long");
}

#[test]
fn reads_utf_16_and_latin_1() {
    let text = "op,start \u{b5}s,end \u{b5}s\nread,1,2";
    let utf_16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1: Vec<_> = text.chars().map(|c| c as u8).collect();
    for bytes in [utf_16, latin_1] {
        assert_eq!(parse(bytes), Ok(events(&[(Read, 1000, 2000)])));
    }
}

#[test]
fn line_numbers_hold_far_past_the_window() {
    let object = "{\"ph\":\"X\",\"tid\":1.1,\"name\":\"k\",\"ts\":1,\"dur\":2},\r\n";
    assert_refused(&(object.repeat(50_000) + "{]"), "line 50001: damaged JSON");
    let rows = "read,1,2\r\n".repeat(250_000);
    assert_refused(&format!("op,start_ns,end_ns\r\n{rows}read,2,1"), "line 250002: ");
}

#[test]
fn a_label_is_told_by_its_first_verb_and_its_direction() {
    for (label, kind) in [
        ("Write to device", Write),
        ("Run kernel", Kernel),
        ("Read kernel output", Read),
        ("Write kernel input", Write),
        ("kernel that does the write back", Kernel),
        ("copy to device", Write),
        ("Copy from FPGA", Read),
        ("transfer device to host", Read),
        ("copy device to device", Other),
        ("cuMemcpyDtoHAsync", Read),
        ("add_to_matrix", Kernel),
        ("AddToHistogram", Kernel),
    ] {
        let text = format!("command,start_ns,end_ns\n{label},5,9");
        assert_eq!(parse(text), Ok(events(&[(kind, 5, 9)])), "{label}");
    }
}

#[test]
fn a_size_column_gives_bytes_in_any_unit() {
    for (heading, cell, bytes) in [
        ("bytes", "2073600", 2_073_600),
        ("Size", "\"2,073,600\"", 2_073_600),
        ("size", "1.5 MiB", 3 << 19),
        ("Transfer size [KiB]", "64", 65_536),
        ("size_mb", "1.500", 1_500_000),
        ("size", "n/a", 0),
        ("size", "1.5", 0),
        ("size [floats]", "1024", 0),
        ("Grid size", "1024", 0),
    ] {
        let text =
            format!("op,start_ns,end_ns,{heading}\n1. Write:,0,9,{cell}\nblur 2,9,12,{cell}");
        assert_eq!(totals(&text), [format!("write Write 1 {bytes}"), "kernel blur 1 0".into()]);
    }
    assert_eq!(totals("op start_ns end_ns size [KiB]\nread 0 9 2"), ["read read 1 2048"]);
}

#[test]
fn the_intercept_layers_names_give_bytes_and_keep_their_case() {
    let text = CHROME.replace(
        "1.1,\"name\":\"clEnqueueWriteBuffer",
        "1.1,\"name\":\"clEnqueueWriteBuffer( 4096 bytes )",
    ) + r#"{"ph":"X","tid":7,"name":"clFinish","ts":620,"dur":340}"#;
    let rows = ["write clEnqueueWriteBuffer 1 4096", "kernel divide 1 0", "wait clFinish 1 0"];
    assert_eq!(totals(&text), rows);
    assert_eq!(totals(&LOG.replace("divide", "BoxBlur")), ["kernel BoxBlur 1 0"]);
}

#[test]
fn a_home_made_chrome_trace_names_its_commands_as_a_table_does() {
    for tid in ["\"queue 0\"", "0"] {
        let object =
            |(name, ts)| format!(r#"{{"ph":"X","name":"{name}","tid":{tid},"ts":{ts},"dur":2}},"#);
        let text = [("upload", 0), ("blur", 2), ("read", 4)].map(object).concat();
        let rows = [(Write, 0, 2000), (Kernel, 2000, 4000), (Read, 4000, 6000)];
        assert_eq!(parse(text), Ok(events(&rows)), "{tid}");
    }
    let beside_opencl = CHROME.replace("2.1,\"name\":\"divide", "\"read\",\"name\":\"read");
    assert_eq!(parse(beside_opencl).unwrap()[1].kind, Kernel);
}

#[test]
fn a_chrome_trace_may_have_only_kernels() {
    let text = r#"[{"ph":"X","name":"blur","tid":0,"ts":0,"dur":2},
        {"ph":"X","name":"sharpen","tid":1,"ts":1,"dur":2}]"#;
    assert_eq!(parse(text), Ok(events(&[(Kernel, 0, 2000), (Kernel, 1000, 3000)])));
    assert_refused(&text.replace(":1,\"dur\":2", ":1"), "line 2: the command has no dur");
}

#[test]
fn a_statistic_under_a_table_is_left_out_but_a_kernel_of_that_name_is_not() {
    let table = "command,start_ns,end_ns\nwrite,0,10\nwrite,10,20\nread,20,30\n";
    for rest in ["Max,20,30", "Min,0,10\nStdev,8,8", "Total,0,30\nMean,1,2", "Sum,30,60"] {
        assert_eq!(parse(format!("{table}{rest}")).unwrap().len(), 3, "{rest}");
    }
    for kernel in ["max,30,40", "sum,30,40", "mean,15,18"] {
        assert_eq!(parse(format!("{table}{kernel}")).unwrap().len(), 4, "{kernel}");
    }
}

#[test]
fn names_what_it_does_not_read() {
    assert_refused("op,start_ns,end_ns\nread,4.20000E+14,4.20001E+14", "rounded to 1000000000 ns");
    assert_refused("op,start_ns,dur_ns\nread,4.2E+14,900", "line 2: the times are rounded");
    assert_refused(
        "n,up_start_us,up_end_us,run_start_us,run_end_us\n0,1,2,3,4",
        "a row of its own",
    );
    assert_refused("Start Duration Grid Size Block Size Regs* Name\n1ms 2us - - - k", "nvprof");
    assert_refused("{ \"traceEvents\": [{}\n,{\"ph\":\"X\"}]}", "rocprof");
    assert_refused("HEADER\nVTF File Version,1.1\nEVENTS\n", "opencl_trace=true");
    assert_refused(r#"[{"ph":"M","name":"socmem_trace","args":{"format":2}}]"#, "format 2");
}

#[test]
fn names_the_other_files_of_each_tool() {
    for (text, cause) in [
        (
            "Profile Summary\nGenerated on: today\nKernel,Start Time (ms),Duration (ms)\nk,1,2",
            "XRT's summary",
        ),
        (r#"{"schema_version": {"major": "1"}, "files": []}"#, "XRT's run summary"),
        ("HEADER\nVTF File Version,1.1\nVTF File Type,1\n", "from inside the device"),
        ("Target device: u50\ntimestamp,12v_aux_curr\n1,2", "XRT's log of power"),
        ("Total Enqueues: 9\n\nDevice Performance Timing Results for a GPU:", "cliloader -cdt"),
        ("CLIntercept is loading...\n>>>> clFinish", "cliloader -cdt"),
        (r#"{"json_type": "profiler", "boards": {}}"#, "give the profile.mon"),
        (
            "==7== Profiling result:\nStart,Duration,Name\nms,us,\n1,2,cuDeviceGet",
            "--print-gpu-trace",
        ),
    ] {
        assert!(!is_record(&Source::new(text.as_bytes()).unwrap()), "{text}");
        assert_refused(text, cause);
    }
}

#[test]
fn xrts_native_calls_give_syncs_and_runs() {
    let text = "HEADER\nVTF File Version,1.0\nVTF File Type,0\nMAPPING\n\
        1,xrt::bo::sync\n2,WRITE\n3,READ\n4,xrt::run::start\n5,xrt::run::wait\nEVENTS\n\
        1,0,1,1,API_CALL,1\n1,0,1,3,API_CALL,2\n2,1,2,1,API_CALL,1\n2,1,2,3,API_CALL,2\n\
        3,0,3,1,API_CALL,4\n4,3,4,1,API_CALL,4\n\
        5,0,4,1,API_CALL,5\n6,5,6,1,API_CALL,5\n7,0,6,1,API_CALL,5\n8,7,9,1,API_CALL,5\n\
        9,0,9,1,API_CALL,1\n10,0,9,2,API_CALL,3\n11,9,10,1,API_CALL,1\n12,10,10,2,API_CALL,3\n";
    let rows = [(Write, 1, 2), (Kernel, 3, 9), (Read, 9, 10)];
    let rows = rows.map(|(kind, start, end)| (kind, start * 1_000_000, end * 1_000_000));
    assert_eq!(parse(text), Ok(events(&rows)));
    let sums =
        ["write WRITE 1 0", "kernel xrt::run 1 0", "read READ 1 0", "wait xrt::run::wait 2 0"];
    assert_eq!(totals(text), sums);
    let unwaited = format!("{text}13,0,11,1,API_CALL,4\n14,13,12,1,API_CALL,4\n");
    let notes = observe_with(unwaited, Hints::default()).unwrap().notes;
    assert!(notes[0].contains("upper bound") && notes[1].contains("never waited for"), "{notes:?}");
}

#[test]
fn xrts_low_overhead_trace_has_no_sizes_or_names() {
    let text = "HEADER\nVTF File Version,1.0\nEVENTS\n1,0,1,3,LOP_WRITE_BUFFER\n\
        2,1,2,3,LOP_WRITE_BUFFER\n3,0,2,4,LOP_KERNEL_ENQUEUE\n4,3,5,4,LOP_KERNEL_ENQUEUE\n";
    assert_eq!(totals(text), ["write LOP_WRITE_BUFFER 1 0", "kernel kernel 1 0"]);
}

#[test]
fn nvprofs_csv_has_binary_sizes() {
    let text = "==7== Profiling result:\nStart,Duration,Static SMem,Size,Name\nms,us,B,MB,\n\
        1.5,80.25,,2.000000,[CUDA memcpy HtoD]\n1.6,9.5,0,,blur(float*) [12]\n1.7,9.5,0,,blur(float*) [13]";
    assert_eq!(totals(text), ["write [CUDA memcpy HtoD] 1 2097152", "kernel blur(float*) 2 0"]);
}

#[test]
fn both_of_xrts_traces_give_each_command_once() {
    let old = "Timeline Trace\n\nTime_msec,Name,Event,Address_Port,Size,Latency_cycles,\n\
        0.5,WRITE_BUFFER,QUEUE,0X0|bank1,512,\n\
        1.000,WRITE_BUFFER,START,0X0|bank1|0X9,512,,,,,,,1,\n\
        1.1,clFinish|General,START,,,,,,,,,2,\n\
        1.5,WRITE_BUFFER,END,0X0|bank1|0X9,512,,,,,,,1,\n\
        2,KERNEL|u50|bin|blur|1:1:1|all,START,0X5,1,,,,,,,3,\n\
        4,KERNEL|u50|bin|blur|1:1:1|all,END,0X5,1,,,,,,,3,\n\
        4.1,clFinish|General,END,,,,,,,,,2,\n\
        2.2,KERNEL|u50|bin|blur|1:1:1|blur_1,START,,1,1,\n\
        3.8,KERNEL|u50|bin|blur|1:1:1|blur_1,END,,1,1,\n\
        5,READ_BUFFER,START,0X0|bank1|0X9,512,,,,,,,4,\nFooter,begin\n";
    let new = "HEADER\nVTF File Version,1.1\n\nMAPPING\n4,blur\n5,clFinish\n\nEVENTS\n\
        1,0,1.000,3,WRITE_BUFFER,512\n7,0,1.1,1,API_CALL,5\n2,1,1.5,3,WRITE_BUFFER\n\
        3,0,2,4,KERNEL_ENQUEUE,4,1,1,0\n4,3,4,4,KERNEL_ENQUEUE,4,1,1,0\n8,7,4.1,1,API_CALL,5\n\
        \nDEPENDENCIES\n3,1\n";
    for text in [old, new] {
        let expected = events(&[(Write, 1_000_000, 1_500_000), (Kernel, 2_000_000, 4_000_000)]);
        assert_eq!(parse(text).as_ref(), Ok(&expected));
        assert_eq!(parse(text.replace(',', ";").replace('.', ",")), Ok(expected));
        assert_eq!(
            totals(text),
            ["write WRITE_BUFFER 1 512", "kernel blur 1 0", "wait clFinish 1 0"]
        );
        assert!(observe_with(text, Hints::default()).unwrap().notes[0].contains("upper bounds"));
        assert_refused(&text.replace("1.5,", "0.7,"), "the command ends at 700000 ns");
    }
}

#[test]
fn a_profile_mon_gives_each_kernel_once_whatever_its_name() {
    let text = "0,1,read,9100,0,2,7,7\n0,1,read,9100,9250,2,7,7\n0,1,read,9100,9400,2,8,8\n\
        0,1,.mem_transfer_read,9500,9600\n0,1,.reprogram,9700,9800,-1\n0,1,read,9900,9950,2,7,7\n";
    let rows =
        [(Kernel, 9100, 9400), (Read, 9500, 9600), (Other, 9700, 9800), (Kernel, 9900, 9950)];
    let on_one_queue = events(&rows).into_iter().map(|event| Event { queue: Some(0), ..event });
    assert_eq!(parse(text), Ok(on_one_queue.collect()));
    assert_refused(&format!("{text}0,3,blur,9990"), "line 7: the command has no end");
}

#[test]
fn rows_with_names_of_their_own_do_not_grow_the_totals() {
    let rows: String = (0..3000).map(|nth| format!("step{nth},{nth},{}\n", nth + 1)).collect();
    let totals = totals(&format!("name,start_ns,end_ns\n{rows}"));
    assert_eq!((totals.len(), &*totals[1000]), (1001, "kernel (further names) 2000 0"));
}

#[test]
fn a_saved_trace_comes_back_whole() {
    let mut observed = observe_with(CHROME, Hints::default()).unwrap();
    observed.calls[1].name = "\"traceEvents\":[{} Grid Size Regs*\n\0".into();
    observed.commands[0].event.start_ns = u64::MAX - 1;
    observed.program = Some(Program {
        arguments: vec!["a b".into()],
        name: "a b".into(),
        exit: 130,
        signal: Some(2),
        wall_ns: 9,
    });
    observed.machine.link_bytes_per_s = Some(1e9 / 3.0);
    observed.machine.device = Some(Default::default());
    observed.mappings.push(DeviceMapping { source: MemoryKind::UDmaBuf, ..Default::default() });
    observed.notes.push("A note.".into());
    (observed.is_boosted, observed.commands_left_out) = (true, 7);
    let mut long = with_host_calls();
    let name = "\"\u{1}\u{20ac}".repeat(100_000);
    long.program =
        Some(Program { arguments: vec![name.clone()], name: name.clone(), ..Default::default() });
    (long.calls[0].name, long.sites[0].place.function) = (name.clone(), Some(name));
    for observed in [observed, with_host_calls(), long, Observed::default()] {
        let text = to_chrome(&observed);
        assert!(
            serde_json::from_str::<serde_json::Value>(&text).unwrap()["traceEvents"].is_array()
        );
        assert!(!is_record(&Source::new(text.as_bytes()).unwrap()));
        assert_eq!(observe_with(text, Hints::default()), Ok(observed));
    }
}

/// The device's write runs from 100 to 600 us by its own clock, which is 1 ms behind the host's.
fn with_host_calls() -> Observed {
    let mut site = Site { access: "memcpy".into(), mapping: Some(0), ..Site::default() };
    (site.place.function, site.place.file) = (Some("grab".into()), Some("grab.c".into()));
    site.place.line = Some(31);
    let call = |thread, start_ns| HostCall {
        site: 0,
        thread,
        bytes: 64,
        start_ns,
        end_ns: start_ns + 500,
    };
    Observed {
        mappings: vec![DeviceMapping::default()],
        fault: Some(Fault { site: site.clone(), offset: 3, ..Fault::default() }),
        sites: vec![site],
        host_calls: vec![call(7, 1_090_000), call(9, 1_200_000)],
        device_clock_lag_ns: Some(1_000_000),
        ..observe_with(CHROME, Hints::default()).unwrap()
    }
}

#[test]
fn a_viewer_gets_the_hosts_calls_on_one_clock_with_the_commands() {
    let trace: serde_json::Value = serde_json::from_str(&to_chrome(&with_host_calls())).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] != "M");
    let row = |it: &serde_json::Value| {
        let name = it["name"].as_str().unwrap_or("end");
        format!("{name}, track {}, {} us", it["tid"], it["ts"].as_f64().unwrap())
    };
    let expected = [
        "memcpy in grab (grab.c:31), track 1, 0 us",
        "end, track 1, 0.5 us",
        "memcpy in grab (grab.c:31), track 2, 110 us",
        "end, track 2, 110.5 us",
        "clEnqueueWriteBuffer, track 3, 10 us",
        "divide, track 4, 560.5 us",
    ];
    assert_eq!(Vec::from_iter(slices.map(row)), expected);
}

#[test]
fn a_saved_traces_indices_are_checked() {
    let damaged = |damage: fn(&mut Observed)| {
        let mut observed = with_host_calls();
        damage(&mut observed);
        to_chrome(&observed)
    };
    assert_refused(&damaged(|it| it.host_calls[1].site = 1), "refers to site 1, which");
    assert_refused(&damaged(|it| it.host_calls[1].end_ns = 1), "before it starts");
    assert_refused(&damaged(|it| it.commands[1].call = 9), "refers to call 9");
    assert_refused(&damaged(|it| it.sites[0].mapping = Some(1)), "refers to mapping 1");
    let fault = damaged(|it| it.fault.as_mut().unwrap().site.mapping = Some(2));
    assert_refused(&fault, "refers to mapping 2");
}

/// `ns` in a unit of 10^`power` nanoseconds.
fn written(ns: u64, power: usize, (decimal, thousands): (char, &str)) -> String {
    let digits = format!("{ns:0width$}", width = power + 1);
    let (whole, fraction) = digits.split_at(digits.len() - power);
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    let whole = groups.collect::<Vec<_>>().join(thousands);
    if power == 0 { whole } else { format!("{whole}{decimal}{fraction}") }
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn any_mix_of_habits_gives_the_same_commands(
        separator in prop::sample::select(&[",", ", ", ";", "\t", " | ", "   "][..]),
        order in Just([0, 1, 2, 3]).prop_shuffle(),
        (power, unit) in prop::sample::select(&[(0, "ns"), (3, "us"), (6, "ms"), (9, "s")][..]),
        marks in prop::sample::select(
            &[('.', ""), (',', ""), ('.', ","), (',', "."), (',', " "), ('.', "'")][..]
        ),
        line_end in prop::sample::select(&["\n", "\r\n", "\n\n"][..]),
        upper_case: bool,
    ) {
        let line = |cells: [String; 4]| {
            let quote = |cell: &String| match separator.contains(',') && cell.contains(',') {
                true => format!("\"{cell}\""),
                false => cell.clone(),
            };
            order.map(|column| quote(&cells[column])).join(separator) + line_end
        };
        let mut text = format!("\u{feff}Timings, run 2{line_end}");
        let heading = |name| format!("{name} [{unit}]");
        text += &line(["command".into(), heading("start"), heading("end"), "bytes".into()]);
        for Event { kind, start_ns, end_ns, .. } in stratix_events() {
            let time = |ns| written(ns, power, marks);
            text += &line([format!("{kind:?}"), time(start_ns), time(end_ns), "4096".into()]);
        }
        let text = if upper_case { text.to_uppercase() } else { text };
        prop_assert_eq!(parse(&text), Ok(stratix_events()), "{}", text);
    }

    #[test]
    fn a_damaged_trace_gives_commands_or_one_printable_line(
        sample in prop::sample::select(&[CHROME, LOG, FORUM][..]),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        match parse(bytes) {
            Ok(events) => prop_assert!(events.iter().all(|event| event.start_ns <= event.end_ns)),
            Err(message) => prop_assert!(!message.contains(char::is_control), "{:?}", message),
        }
    }
}
