# Prints a sample's name, and the percentage of its bases that are G or C.
{ bases += length($0); gc += gsub(/[GC]/, "") }
END { print sample, bases ? int(100 * gc / bases) : 0 }
