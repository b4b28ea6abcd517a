"""Reads a picture on standard input, and prints a line for each face: left, top, width, height."""

import os
import sys

SYSTEM_PYTHON = "/usr/bin/python3"
CASCADE = "haarcascade_frontalface_alt2.xml"
# How many overlapping hits make a face. Fewer finds more faces, and more things that are not.
NEIGHBOURS = 6
SMALLEST_FACE = (30, 30)

try:
    import cv2
    import numpy
except ImportError as error:
    # A distribution's OpenCV is only for its own Python, which pyenv or a virtual environment hides.
    if "--system" not in sys.argv and os.path.exists(SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, __file__, "--system"])
    sys.exit(f"detect.py: {error}; on Debian, apt-get install python3-opencv opencv-data")


def find_cascade() -> str:
    prefixes = (sys.prefix, "/usr", "/usr/local", "/opt/homebrew")
    folders = [os.path.join(prefix, "share", "opencv4", "haarcascades") for prefix in prefixes]
    if hasattr(cv2, "data"):
        folders.insert(0, cv2.data.haarcascades)
    for folder in folders:
        path = os.path.join(folder, CASCADE)
        if os.path.exists(path):
            return path
    sys.exit(f"detect.py: {CASCADE} is not installed; on Debian, apt-get install opencv-data")


def main() -> None:
    cv2.setNumThreads(int(os.environ.get("TIERWISE_WHOLE_CORES", "1")))
    grey = cv2.imdecode(numpy.frombuffer(sys.stdin.buffer.read(), numpy.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        sys.exit("detect.py: the input is not a picture")
    detector = cv2.CascadeClassifier(find_cascade())
    faces = detector.detectMultiScale(grey, scaleFactor=1.1, minNeighbors=NEIGHBOURS, minSize=SMALLEST_FACE)
    # With several threads, OpenCV's order varies.
    for face in sorted(map(tuple, faces)):
        print(*face)


if __name__ == "__main__":
    main()
