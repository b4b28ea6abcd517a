# Reads the names of detect.py's outputs, one a line, and writes a CSV row for each picture.
BEGIN { print "picture,faces,boxes" }

{
    faces = 0
    boxes = ""
    while ((getline line < $0) > 0) {
        split(line, box, " ")
        boxes = boxes (faces++ ? " " : "") box[3] "x" box[4] "+" box[1] "+" box[2]
    }
    close($0)
    sub(/^work\/boxes\/pictures\//, "")
    sub(/\.txt$/, "")
    gsub(/"/, "\"\"")
    printf "\"%s\",%d,%s\n", $0, faces, boxes
}
