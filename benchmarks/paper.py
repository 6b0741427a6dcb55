"""The paper's Tables 1 and 2, with Chang and Kuo's classifier as a further row.

Usage: python benchmarks/paper.py FOLDER_OF_BRODATZ_PLATES [SEED]
"""

import sys

from tswt_sklearn.datasets import find_images
from tswt_sklearn.experiments import paper_experiment

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    print(paper_experiment(find_images(sys.argv[1]), random_state=seed))
