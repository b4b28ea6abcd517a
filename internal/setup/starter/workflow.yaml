# Each step names the files that it reads and writes, and the order follows from them.
# "tierwise plan ." shows where the tasks would run, and "tierwise run ." runs them.
tasks:
  square:
    # One task for each value. For your own files, write {file: {glob: "data/*.csv"}}.
    each: {n: {range: [1, 8]}}
    outputs: "squares/{n}.txt"
    run: echo $(({n} * {n})) > {outputs}
    # How long one takes on this machine. Also: cores, memory, needs, tools, where, retries.
    runtime: 10ms

  total:
    inputs: {from: square}
    outputs: total.txt
    run: awk '{sum += $1} END {print sum}' {inputs} > {outputs}
    needs: awk
    runtime: 10ms
