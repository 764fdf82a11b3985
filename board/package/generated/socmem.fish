# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_socmem_global_optspecs
    string join \n h/help V/version
end

function __fish_socmem_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_socmem_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_socmem_using_subcommand
    set -l cmd (__fish_socmem_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c socmem -n "__fish_socmem_needs_command" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_needs_command" -s V -l version -d 'Print version'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "bench" -d 'Measure shared memory, race memcpy against zero-copy, and name what is slow'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "trace" -d 'Run your own program unchanged, and report on stderr where its time went'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "boost" -d 'Run your own program unchanged, with faster copies and no SIGBUS from unaligned accesses'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "doctor" -d 'Check the set-up of this machine or of a saved tree; measures nothing'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "analyze" -d 'Give the findings of a record, or of your own event trace'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "fix-driver" -d 'Rebuild Altera\'s Cyclone V driver so that it maps buffers write-combined'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "build-aocx" -d 'Compile socmem\'s kernels into FPGA images, on a PC with Altera\'s compiler'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "compare" -d 'Compare two runs, by id, label or file'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "show" -d 'Print a stored run in any format'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "serve" -d 'Run the daemon, in the foreground'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "run" -d 'Have the daemon measure, and print its report'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "status" -d 'Ask the daemon what it is doing'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "history" -d 'List the daemon\'s stored runs'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "cancel" -d 'Stop a running or queued run'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "pin" -d 'Keep a stored run, such as a baseline, however old it gets'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "unpin" -d 'Let a pinned run be removed again when it is old'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "check-config" -d 'Validate a configuration, and print it as it takes effect'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "manual" -d 'Print a page of the manual'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "find-runtime" -d 'For the service\'s start: prints Altera\'s runtime, board package and driver, or fails'
complete -c socmem -n "__fish_socmem_needs_command" -f -a "relay"
complete -c socmem -n "__fish_socmem_needs_command" -f -a "worker"
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l memory -d 'heap, memfd, cl-device, cl-shared or a region\'s name [default: all]' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l size -d 'Sizes to measure, like 64K,4MiB [default: the powers of four that fit]' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l device -d 'The OpenCL device: part of its name or its platform\'s, or its index' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l time -d 'The budget of the whole run, like 20s [default: up to 50s]' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l need -d 'Say whether each memory keeps this up, like read=1.5GB/s or write=8MiB@60; may be repeated' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l label -d 'A name for the run, like baseline; the daemon takes it in place of the run\'s id' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l like -d 'Measure exactly the cases of this earlier run, saved with --format json' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l fail-on -d 'Exit 1 if the run gives one of these findings, like uncached-mapping,noisy' -r -f -a "need-unmet\t''
need-met\t''
zero-copy\t''
driver-version\t''
uncached-mapping\t''
write-combined-mapping\t''
memcpy-faults\t''
two-banks\t''
blocking-enqueue\t''
cpu-bound-transfer\t''
transfer-dominates\t''
events-unusable\t''
clocks-disagree\t''
above-ceiling\t''
best-path\t''
contention\t''
no-overlap\t''
local-memory\t''
channel-stall\t''
cold-first-transfer\t''
too-short\t''
noisy\t''
range-in-system-ram\t''
range-not-no-map\t''
range-in-use\t''
region-unusable\t''
bridge-disabled\t''
probe-failed\t''
cma-too-small\t''
fpga-not-configured\t''
driver-missing\t''
runtime-missing\t''
device-busy\t''
cpu-governor\t''
memory-layout\t''"
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l opencl-library -d 'The OpenCL library [default: Altera\'s if found, else the system\'s]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l image -d 'A compiled kernel image, such as an .aocx; may be given several times' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l ceiling -d 'The memory\'s peak, like "3.2 GB/s" [default: the board\'s]' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l link-ceiling -d 'The peak of the link to the device, one way [default: from sysfs]' -r
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l config -d 'The configuration [default: /etc/socmem/socmem.toml, if there is one]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l read-only -d 'Measure only reads, and map regions so that nothing can be written to them'
complete -c socmem -n "__fish_socmem_using_subcommand bench" -l scratch -d 'Also measure writes to a path in --memory. THIS OVERWRITES WHAT IS THERE'
complete -c socmem -n "__fish_socmem_using_subcommand bench" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c socmem -n "__fish_socmem_using_subcommand trace" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand trace" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand trace" -l save -d 'Also write the events to this file, as a Chrome trace that Perfetto and analyze open' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand trace" -l no-sampling -d 'See only the program\'s calls, not its own loads and stores, and send it no signal'
complete -c socmem -n "__fish_socmem_using_subcommand trace" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand boost" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand boost" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand boost" -l save -d 'Also write the events to this file, as a Chrome trace that Perfetto and analyze open' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand boost" -l print-env -d 'Run nothing, and print the variables that boost a service, as NAME=VALUE lines'
complete -c socmem -n "__fish_socmem_using_subcommand boost" -l no-sampling -d 'See only the program\'s calls, not its own loads and stores, and send it no signal'
complete -c socmem -n "__fish_socmem_using_subcommand boost" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l root -d 'Check this saved tree, not the running machine' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l snapshot -d 'Save what was read into this new directory, for --root' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l config -d 'The configuration [default: etc/socmem/socmem.toml under / or --root]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -l registers -d 'Also read a Cyclone V\'s own status registers; needs root, and never writes'
complete -c socmem -n "__fish_socmem_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -l unit -d 'The unit of a table\'s times, where its headings give none' -r -f -a "ns\t''
us\t''
ms\t''
s\t''"
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -l decimal-mark -d 'The mark that sets off a table\'s decimals, where its numbers leave that open' -r -f -a "point\t''
comma\t''"
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -l board -d 'The board that a trace came from, so that the advice fits it' -r -f -a "socrates-ii\t''
cyclone-v-soc-dk\t''
sockit\t''
de1-soc\t''
de10-nano\t''
de0-nano-soc\t''
pynq-z2\t''
zybo-z7\t''
red-pitaya\t''
kv260\t''
ultra96\t''"
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand analyze" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand fix-driver" -l kernel -d 'The board\'s kernel tree, configured and built [default: $KDIR, or this machine\'s]' -r
complete -c socmem -n "__fish_socmem_using_subcommand fix-driver" -l host -d 'The board whose running kernel the module must fit [default: this machine]' -r
complete -c socmem -n "__fish_socmem_using_subcommand fix-driver" -l undo -d 'Put the old source and module back'
complete -c socmem -n "__fish_socmem_using_subcommand fix-driver" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l fail-below -d 'Exit 1 if a case is shown to be under this share of A\'s speed, or B has lost one' -r
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand compare" -l strict -d 'Exit 1 also if the runs cannot tell for some case; implies --fail-below 80'
complete -c socmem -n "__fish_socmem_using_subcommand compare" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand show" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand show" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand show" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand show" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand show" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand serve" -l config -d 'The configuration, read again on SIGHUP [default: /etc/socmem/socmem.toml, if it is there]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand serve" -l socket -d 'Where to listen [default: /run/socmem/socmem.sock for root, else in $XDG_RUNTIME_DIR]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand serve" -l state-dir -d 'Where to keep runs [default: /var/lib/socmem for root, else ~/.local/state/socmem]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand serve" -l patience -d 'For tests: how long a client may be idle' -r
complete -c socmem -n "__fish_socmem_using_subcommand serve" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand run" -l memory -d 'heap, memfd, cl-device, cl-shared or a region\'s name [default: all]' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l size -d 'Sizes to measure, like 64K,4MiB [default: the powers of four that fit]' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l device -d 'The OpenCL device: part of its name or its platform\'s, or its index' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l time -d 'The budget of the whole run, like 20s [default: up to 50s]' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l need -d 'Say whether each memory keeps this up, like read=1.5GB/s or write=8MiB@60; may be repeated' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l label -d 'A name for the run, like baseline; the daemon takes it in place of the run\'s id' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l like -d 'Measure exactly the cases of this earlier run: an id, a label, `latest` or `previous`' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l fail-on -d 'Exit 1 if the run gives one of these findings, like uncached-mapping,noisy' -r -f -a "need-unmet\t''
need-met\t''
zero-copy\t''
driver-version\t''
uncached-mapping\t''
write-combined-mapping\t''
memcpy-faults\t''
two-banks\t''
blocking-enqueue\t''
cpu-bound-transfer\t''
transfer-dominates\t''
events-unusable\t''
clocks-disagree\t''
above-ceiling\t''
best-path\t''
contention\t''
no-overlap\t''
local-memory\t''
channel-stall\t''
cold-first-transfer\t''
too-short\t''
noisy\t''
range-in-system-ram\t''
range-not-no-map\t''
range-in-use\t''
region-unusable\t''
bridge-disabled\t''
probe-failed\t''
cma-too-small\t''
fpga-not-configured\t''
driver-missing\t''
runtime-missing\t''
device-busy\t''
cpu-governor\t''
memory-layout\t''"
complete -c socmem -n "__fish_socmem_using_subcommand run" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand run" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand run" -l format -d 'The report\'s format [default: by --output\'s extension, else table]' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand run" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand run" -l read-only -d 'Measure only reads, and map regions so that nothing can be written to them'
complete -c socmem -n "__fish_socmem_using_subcommand run" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c socmem -n "__fish_socmem_using_subcommand status" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand status" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand status" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand status" -l format -d 'table or json' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand status" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand history" -l limit -d 'List only the newest COUNT runs' -r
complete -c socmem -n "__fish_socmem_using_subcommand history" -l before -d 'List only runs older than this one: an id, a label, `latest` or `previous`' -r
complete -c socmem -n "__fish_socmem_using_subcommand history" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand history" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand history" -l output -d 'Write the report to this file, which is replaced atomically' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand history" -l format -d 'table or json' -r -f -a "table\t''
json\t''
csv\t''
html\t''
prometheus\t''"
complete -c socmem -n "__fish_socmem_using_subcommand history" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand cancel" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand cancel" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand cancel" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand pin" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand pin" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand pin" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand unpin" -l socket -d 'The daemon\'s socket [default: your own daemon\'s, then /run/socmem/socmem.sock]' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand unpin" -l host -d 'Reach the daemon on another machine, through your own ssh' -r
complete -c socmem -n "__fish_socmem_using_subcommand unpin" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand check-config" -l config -d 'The same as FILE, spelled as the other commands have it' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand check-config" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand manual" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c socmem -n "__fish_socmem_using_subcommand find-runtime" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand relay" -l socket -d 'The daemon\'s socket' -r -F
complete -c socmem -n "__fish_socmem_using_subcommand relay" -s h -l help -d 'Print help'
complete -c socmem -n "__fish_socmem_using_subcommand worker" -s h -l help -d 'Print help'
