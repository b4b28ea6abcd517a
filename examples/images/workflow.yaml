# A web album of the pictures in pictures/, which may be a link to a folder of your own.
# An output keeps its picture's whole name, so a.jpg and a.png do not collide. Pictures pass through
# < and > because ImageMagick gives %, * and [ a meaning in file names.
tasks:
  # On the device, so that the originals, which may say where they were taken, never leave it.
  # -[0] is the first frame. Of the metadata, only the colour profile is kept.
  shrink:
    each: &pictures
      picture: {glob: "pictures/**/*.{[jJ][pP][gG],[jJ][pP][eE][gG],[pP][nN][gG],[wW][eE][bB][pP],[hH][eE][iI][cC]}"}
    inputs: "{picture}"
    outputs: "work/{picture}.jpg"
    run: >-
      convert -limit thread $(({cores})) '-[0]' -resize '1600x1600>' -auto-orient -colorspace sRGB
      -background white -alpha remove +profile '!icc,*' +set comment -quality 95 jpg:- < {inputs} > {outputs}
    needs: convert
    where: device

  enhance:
    each: *pictures
    inputs: "work/{picture}.jpg"
    outputs: "album/{picture}.jpg"
    run: >-
      convert -limit thread $(({cores})) jpg:- -enhance -sigmoidal-contrast 2x50% -unsharp 0x1+0.7+0.02
      -quality 85 jpg:- < {inputs} > {outputs}
    needs: convert

  thumbnail:
    each: *pictures
    inputs: "album/{picture}.jpg"
    outputs: "album/thumbnails/{picture}.jpg"
    run: >-
      convert -limit thread $(({cores})) jpg:- -resize '200x200^' -gravity center -extent 200x200
      -quality 80 jpg:- < {inputs} > {outputs}
    needs: convert

  index:
    inputs: {from: thumbnail}
    outputs: album/index.html
    run: LC_ALL=C awk -f index.awk < {inputs.listfile} > {outputs}
    tools: index.awk

results: [{from: enhance}, {from: thumbnail}, album/index.html]
