# Each step names the files that it reads and writes, and the order follows from them.
# "tierwise plan ." shows where the tasks would run, and "tierwise run ." runs them.
params: {last: 8}   # to change one for a run: tierwise run . --set last=20
tasks:
  square:
    # One task for each value. For your own files, write {file: {glob: "data/*.csv"}}.
    # For the rows of a sheet, write {row: {csv: samples.csv}}; add "by: sample" to group them.
    each: {n: {range: [1, "{params.last}"]}}
    outputs: "squares/{n}.txt"
    run: echo $(({n} * {n})) > {outputs}
    # How long one takes on this machine. Also: cores, memory, needs, tools, where, retries.
    runtime: 10ms
    # temp: true               # remove the outputs once they have been read
    # log: "logs/{n}.log"      # keep what the task prints
    # resources: {gpu: 1}      # hold one of a site's GPUs
    # conda: envs/tools.yaml   # run in this conda environment

  total:
    inputs: {from: square}
    outputs: total.txt
    run: awk '{sum += $1} END {print sum}' {inputs} > {outputs}
    needs: awk
    runtime: 10ms
