from sklearn.cluster import KMeans

from semshift.senses.clustering import SenseClusters


def split_in_two(embeddings, calibration, settings):
    kmeans = KMeans(2, random_state=0).fit(embeddings)
    return SenseClusters(kmeans.cluster_centers_, variance=kmeans.inertia_ / embeddings.size)
