"""From a trained model to lists, labels, links and vectors under the user's ids."""
