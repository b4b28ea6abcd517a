# Cuts the unknown bases, N, off the end of each read, and keeps the reads that are still long enough.
/[^ACGTN]/ {
  print "line " NR " is not a read: " $0 > "/dev/stderr"
  broken = 1
  exit 1
}
{ sub(/N+$/, "") }
length($0) >= least { print; kept++ }
END {
  if (!broken) print "kept " kept + 0 " of " NR " reads" > "/dev/stderr"
}
