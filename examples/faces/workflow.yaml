# Finds the faces in pictures/, which may be a link to a folder of your own.
# An output keeps its picture's whole name, so a.jpg and a.png do not collide. Pictures pass through
# < and > because ImageMagick gives %, * and [ a meaning in file names.
tasks:
  # On the device, so that the originals, which may say where they were taken, never leave it.
  # -[0] is the first frame. Of the metadata, only the colour profile is kept.
  shrink:
    each: &pictures
      picture: {glob: "pictures/**/*.{[jJ][pP][gG],[jJ][pP][eE][gG],[pP][nN][gG],[wW][eE][bB][pP],[hH][eE][iI][cC]}"}
    inputs: "{picture}"
    outputs: "work/small/{picture}.jpg"
    run: >-
      convert -limit thread $(({cores})) '-[0]' -resize '1600x1600>' -auto-orient -colorspace sRGB
      -background white -alpha remove +profile '!icc,*' +set comment -quality 90 jpg:- < {inputs} > {outputs}
    needs: convert
    where: device

  detect:
    each: *pictures
    inputs: "work/small/{picture}.jpg"
    outputs: "work/boxes/{picture}.txt"
    run: python3 detect.py < {inputs} > {outputs}
    tools: detect.py
    needs: python3

  # TrueColor keeps the frames green on a grey picture.
  mark:
    each: *pictures
    inputs: {image: "work/small/{picture}.jpg", boxes: "work/boxes/{picture}.txt"}
    outputs: "marked/{picture}.jpg"
    run: |
      frames=$(awk '{ print "rectangle", $1, $2, $1 + $3, $2 + $4 }' < {inputs.boxes}) &&
      convert -limit thread $(({cores})) jpg:- -colorspace sRGB -type TrueColor \
        -draw "fill none stroke lime stroke-width 4 $frames" -quality 85 jpg:- < {inputs.image} > {outputs}
    needs: convert

  report:
    inputs: {from: detect}
    outputs: faces.csv
    run: awk -f report.awk < {inputs.listfile} > {outputs}
    tools: report.awk
