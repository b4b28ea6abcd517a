# Reads the names of the thumbnails, one a line, and writes the album's page.
# Run it with LC_ALL=C, as links are escaped byte by byte.

function link(path,    i, c, escaped) {
    for (i = 1; i <= length(path); i++) {
        c = substr(path, i, 1)
        escaped = escaped (c ~ /[A-Za-z0-9.\/_-]/ ? c : sprintf("%%%02X", code[c]))
    }
    return escaped
}

function text(s) {
    gsub(/&/, "\\&amp;", s)
    gsub(/</, "\\&lt;", s)
    return s
}

BEGIN {
    for (i = 1; i < 256; i++)
        code[sprintf("%c", i)] = i
    print "<!DOCTYPE html>"
    print "<meta charset=\"utf-8\">"
    print "<title>Album</title>"
    print "<style>figure { display: inline-block; width: 200px; margin: 8px; vertical-align: top; overflow-wrap: anywhere }</style>"
}

{
    sub(/^album\/thumbnails\//, "")
    name = $0
    sub(/^pictures\//, "", name)
    sub(/\.jpg$/, "", name)
    printf "<figure><a href=\"%s\"><img src=\"thumbnails/%s\" alt=\"\" width=\"200\" height=\"200\" loading=\"lazy\"></a>", link($0), link($0)
    printf "<figcaption>%s</figcaption></figure>\n", text(name)
}
